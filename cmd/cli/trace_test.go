package cli_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/compare"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/export"
)

// saved runs a command with --save, and returns the trace's path with the result.
func saved(t *testing.T, args []string, more ...string) (string, result) {
	path := filepath.Join(t.TempDir(), "walk.jsonl")
	return path, mcpwalk(t, slices.Concat(args, more, []string{"--save", path})...)
}

// wholeCheck starts a demo, and returns the arguments that walk all of it.
func wholeCheck(t *testing.T, options demo.Options) (*demo.Server, []string) {
	server, login := serveDemo(t, options)
	if options.Fault == "buffered-stream" {
		login = append(login, "--timeout", "2s")
	}
	return server, append([]string{"check", server.URL, "--login"}, login...)
}

func contentOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// exportsOf returns the trace and each export of it, by name.
func exportsOf(t *testing.T, path string) map[string]string {
	outputs := map[string]string{"trace": contentOf(t, path)}
	for _, format := range export.Formats {
		outputs[format.Name] = mcpwalk(t, "export", path, "--as", format.Name).exits(0).stdout
	}
	return outputs
}

var basicHeader = regexp.MustCompile(`Basic ([\w+/]+=*)`)

func wantNoSecret(t *testing.T, outputs map[string]string, secrets ...string) {
	t.Helper()
	for name, output := range outputs {
		for _, header := range basicHeader.FindAllStringSubmatch(output, -1) {
			decoded, _ := base64.StdEncoding.DecodeString(header[1])
			output += string(decoded)
		}
		for _, secret := range secrets {
			for _, spelling := range []string{secret[len(secret)/2:], url.QueryEscape(secret)} { // the half shows one that was clipped or wrapped
				if at := strings.Index(output, spelling); at >= 0 {
					t.Errorf("%s holds the secret %.40s: %.200s", name, secret, output[max(0, at-100):])
				}
			}
		}
	}
}

func TestEveryFaultSurvivesSavingAndSharing(t *testing.T) {
	for _, fault := range demo.Faults() {
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			server, check := wholeCheck(t, demo.Options{Fault: fault.Name})
			path, live := saved(t, check, "--json", "-v")
			if opened := mcpwalk(t, "open", path, "--json").exits(live.code); opened.stdout != live.stdout || opened.stderr != "" {
				t.Errorf("live:\n%s\nopened:\n%s%s", live.stdout, opened.stdout, opened.stderr)
			}
			outputs := exportsOf(t, path)
			outputs["stdout"], outputs["-v"] = live.stdout, live.stderr

			textPath, liveText := saved(t, check)
			if opened := mcpwalk(t, "open", textPath).exits(liveText.code); opened.stdout != liveText.stdout {
				t.Errorf("live:\n%s\nopened:\n%s", liveText.stdout, opened.stdout)
			}
			outputs["text"] = liveText.stdout
			wantNoSecret(t, outputs, server.Secrets()...)

			want := live.verdict()
			if got := mcpwalk(t, "open", writeFile(t, "walk.har", outputs["har"]), "--json").verdict(); got != want {
				t.Errorf("the HAR's verdict is %q, want %q", got, want)
			}
		})
	}
}

func TestAnAuditSurvivesTheHAR(t *testing.T) {
	for _, quirk := range []string{"lax-pkce", "lax-code-reuse", "lax-redirect", "lax-rotation"} {
		_, check := wholeCheck(t, demo.Options{Quirk: quirk})
		path, live := saved(t, check, "--audit", "--json")
		archive := writeFile(t, "walk.har", mcpwalk(t, "export", path, "--as", "har").stdout)
		mcpwalk(t, "open", archive, "--json").blames(live.verdict())
	}
}

func (r result) verdict() string {
	if v := r.document().Verdict; v != nil {
		return string(v.Step) + " " + v.Rule
	}
	return "none"
}

func TestHealthyWalksAreTheSameAndHoldNoSecret(t *testing.T) {
	var demos []demo.Options
	for _, era := range demo.Eras() {
		demos = append(demos, demo.Options{Era: era})
	}
	for _, quirk := range demo.Quirks() {
		demos = append(demos, demo.Options{Quirk: quirk.Name})
	}
	for _, options := range demos {
		t.Run(string(options.Era)+options.Quirk, func(t *testing.T) {
			t.Parallel()
			server, check := wholeCheck(t, options)
			first, live := saved(t, check, "-v", "--json")
			second, _ := saved(t, check)
			if changes := changesBetween(t, first, second); len(changes) > 0 {
				t.Errorf("two runs differ: %q", changes)
			}
			outputs := exportsOf(t, first)
			outputs["stdout"], outputs["-v"] = live.exits(0).stdout, live.stderr
			if len(server.Secrets()) < 3 {
				t.Errorf("a login has a code, a verifier and a token, but the server saw %q", server.Secrets())
			}
			wantNoSecret(t, outputs, server.Secrets()...)
			replayed := mcpwalk(t, "open", writeFile(t, "walk.har", outputs["har"]), "--json").exits(0)
			if extra := chain.Without(rulesOf(replayed.document(), trace.Warning), rulesOf(live.document(), trace.Warning)); len(extra) > 0 {
				t.Errorf("only the HAR warns of %v", extra)
			}
		})
	}
}

func TestEveryWayToLogInKeepsItsSecrets(t *testing.T) {
	server, _ := serveDemo(t, demo.Options{})
	client := []string{"--client-id", "demo-confidential", "--client-secret", "demo-secret", "--issuer", server.Issuer}
	for name, flags := range map[string][]string{
		"browser": nil,
		"paste":   {"--authorize", "paste"},
		"post":    append([]string{"--client-auth", "client_secret_post"}, client...),
		"basic":   append([]string{"--client-auth", "client_secret_basic"}, client...),
		"machine": append([]string{"--grant", "client-credentials"}, client...),
	} {
		path := filepath.Join(t.TempDir(), "walk.jsonl")
		p := started(t, command(t, append([]string{"call", server.URL, "list_notes", "--save", path}, flags...)...))
		if name != "machine" {
			if _, callback := visit(t, p.stderr.next("/authorize?")); name == "paste" {
				_, _ = fmt.Fprintln(p.stdin, callback)
			} else {
				visit(t, callback)
			}
		}
		if code := p.wait(); code != 0 {
			t.Fatalf("%s: exit %d", name, code)
		}
		secrets := slices.DeleteFunc(server.Secrets(), func(s string) bool { return s == "demo-secret" }) // half of it is a word
		wantNoSecret(t, exportsOf(t, path), secrets...)
		if strings.Contains(contentOf(t, path), "demo-secret") {
			t.Errorf("%s: the trace holds the client's secret", name)
		}
	}
}

// changesBetween leaves out times, which a busy machine changes.
func changesBetween(t *testing.T, before, after string) []compare.Change {
	var diff struct {
		Same    bool
		Changes []compare.Change
	}
	r := mcpwalk(t, "diff", before, after, "--json")
	if err := json.Unmarshal([]byte(r.stdout), &diff); err != nil || diff.Changes == nil || diff.Same != (len(diff.Changes) == 0) {
		t.Fatalf("%v: %s%s", err, r.stdout, r.stderr)
	}
	r.exits(min(len(diff.Changes), 1))
	return slices.DeleteFunc(diff.Changes, func(c compare.Change) bool { return c.What == "time" })
}

func TestDiffShowsWhatARepairChanged(t *testing.T) {
	for fault, want := range map[string]string{
		"issuer-slash":   "field issuer",
		"pkce-unlisted":  "field code_challenge_methods_supported",
		"dead-pointer":   "header WWW-Authenticate",
		"wrong-audience": "claim aud",
		"iss-missing":    "callback parameter iss",
		"metadata-503":   "status",
	} {
		server, check := wholeCheck(t, demo.Options{Fault: fault})
		broken, live := saved(t, check, "--json")
		server.Repair()
		fixed, _ := saved(t, check)
		changes := changesBetween(t, broken, fixed)
		if len(changes) == 0 || changes[0] != (compare.Change{What: "verdict", Before: live.document().Verdict.Rule, After: "no error"}) {
			t.Fatalf("%s: the changes do not begin with the verdict: %q", fault, changes)
		}
		if !slices.ContainsFunc(changes, func(c compare.Change) bool { return strings.EqualFold(c.What, want) }) {
			t.Errorf("%s: no change of %s in %q", fault, want, changes)
		}
		if slices.ContainsFunc(changes, func(c compare.Change) bool { return c.Step == "register" && c.Before != "" }) {
			t.Errorf("%s: the registration, which the repair left alone, differs: %q", fault, changes)
		}
		mcpwalk(t, "diff", broken, fixed).exits(1).prints("verdict", "no error", "changes.")
		mcpwalk(t, "diff", fixed, fixed).exits(0).prints("No change")
	}
}
