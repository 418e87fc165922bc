//go:build interop

package interop

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
)

var serve = flag.String("serve", "", "keep this stack or mistake running, and print its URLs")

// answer is what the verdict on a mistake must be. Phrases match in any case.
type answer struct {
	rule, basis, owner string   // an empty one may be anything
	says               []string // in its cause, evidence, fix or experiments
	suspects           []string // each in the cause of some suspect
}

const (
	observed  = "observed"
	confirmed = "confirmed"
	stated    = "stated"
	suspected = "suspected"

	onProxy    = "proxy"
	onServer   = "MCP server"
	onProvider = "authorization server"
)

func says(phrases ...string) []string { return phrases }

// FastMCP gives one 401 for every failure, so nothing outside tells these causes apart.
var oneRefusalForAll = answer{basis: suspected, suspects: says("key", "audience", "issuer")}

var answers = map[string]answer{
	"nginx-adds-slash":       {"redirect-drops-post", observed, onProxy, says("location /mcp"), nil},
	"nginx-buffers-stream":   {"sse-no-endpoint", suspected, "", nil, says("buffer")},
	"nginx-caches-401":       {"stale-cache", confirmed, onProxy, says("cache"), nil},
	"nginx-denies-dot-paths": {"metadata-protected", observed, onProxy, says("nginx", "/.well-known/"), nil},
	"nginx-drops-query":      {"sent-yet-missed", stated, onProxy, says("$is_args$args"), nil},
	"nginx-drops-token":      {"", suspected, "", nil, says("Authorization")},
	"nginx-hides-metadata":   {"dead-pointer", observed, onProxy, says("nginx", "/.well-known/"), nil},
	"nginx-limits-body":      {"body-too-large", observed, onProxy, says("client_max_body_size"), nil},
	"nginx-limits-headers":   {"header-too-large", stated, onProxy, says("large_client_header_buffers"), nil},
	"nginx-limits-rate":      {"pace-limited", confirmed, onProxy, says("limit_req"), nil},
	"nginx-strips-path":      {"path-rewritten", observed, onProxy, says("Cannot POST /", "proxy_pass"), nil},
	"nginx-wrong-upstream":   {"bad-gateway", observed, onProxy, says("upstream"), nil},

	"haproxy-denies-metadata":   {"metadata-protected", observed, onProxy, says("/.well-known/"), nil},
	"haproxy-drops-token":       {"authorization-header-lost", stated, onProxy, says("Missing Authorization header"), nil},
	"haproxy-no-server":         {"bad-gateway", "", onProxy, says("No server is available"), nil},
	"haproxy-scatters-sessions": {"unsteady", observed, onServer, says("instances", "sessions"), nil},

	"provider-replicas-own-storage": {"unsteady", "", onProvider, says("instances"), nil},
	"provider-replicas-own-keys":    {"replica-keys", observed, onProvider, says("signing keys"), nil},
	"provider-refresh-dies-first":   {"refresh-dies-first", observed, onProvider, says("invalid_grant"), nil},

	"fastmcp-inner-base-url": {"resource-other-origin", observed, onServer, says("public"), nil},
	"fastmcp-issuer-slash":   {"issuer-mismatch", observed, onServer, says("url_preserve_empty_path"), nil},
	"fastmcp-keys-404":       oneRefusalForAll,
	"fastmcp-wrong-audience": oneRefusalForAll,
	"fastmcp-wrong-issuer":   oneRefusalForAll,

	"python-sdk-inner-url":    {"resource-other-origin", observed, onServer, says("public"), nil},
	"python-sdk-issuer-slash": {"issuer-mismatch", observed, onServer, says("url_preserve_empty_path"), nil},
	"python-sdk-refuses-host": {"host-header-refused", stated, onServer, says("TransportSecuritySettings"), nil},

	"typescript-plain-error": {"bad-token-status", observed, onServer, says("InvalidTokenError"), nil},
}

func TestHealthyStacks(t *testing.T) {
	t.Parallel()
	for name, s := range healthyStacks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantNoAlarm(t, wantWorking(t, s))
		})
	}
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	for name, want := range answers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := mistakes[name]
			want.check(t, checkStack(t, m.stack, m.flags...).want(t, 1, 0).report(t).Verdict)
		})
	}
}

func TestFixesCure(t *testing.T) {
	t.Parallel()
	for name, m := range mistakes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantWorking(t, m.fixed(), m.flags...)
		})
	}
}

// TestServe is for trying a stack by hand: interop/run -run Serve -v -timeout 0 -serve NAME.
func TestServe(t *testing.T) {
	if *serve == "" {
		t.Skip("-serve names no stack")
	}
	interrupted, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if s, ok := healthyStacks[*serve]; ok {
		fmt.Println("healthy:", s.start(t))
	} else if m, ok := mistakes[*serve]; ok {
		fmt.Println("faulty:", m.stack.start(t))
		fmt.Println("fixed:", m.fixed().start(t))
	} else {
		t.Fatalf("no stack or mistake is named %q", *serve)
	}
	fmt.Printf("Interrupt process %d to stop.\n", os.Getpid())
	<-interrupted.Done()
}

func checkStack(t *testing.T, s stack, flags ...string) outcome {
	t.Helper()
	return mcpwalk(t, nobody, slices.Concat([]string{"check", s.start(t), "--login", "--authorize", "follow", "--json"}, flags)...)
}

// wantWorking ends the test unless a login, a call and a refresh pass with no error.
func wantWorking(t *testing.T, s stack, flags ...string) report {
	t.Helper()
	r := checkStack(t, s, flags...).want(t, 0, 0).report(t)
	r.passed(t, "call")
	r.passed(t, "refresh")
	return r
}

func (want answer) check(t *testing.T, got *finding) {
	t.Helper()
	wantField(t, "rule", got.Rule, want.rule)
	wantField(t, "basis", got.Basis, want.basis)
	wantField(t, "owner", got.Owner, want.owner)
	text := []string{got.Cause, got.Seen, got.Fix}
	for _, experiment := range got.Experiments {
		text = append(text, experiment.Change)
	}
	wantPhrases(t, text, want.says)
	var causes []string
	for _, suspect := range got.Suspects {
		causes = append(causes, suspect.Cause)
	}
	wantPhrases(t, causes, want.suspects)
}

func wantField(t *testing.T, name, got, want string) {
	t.Helper()
	if want != "" && got != want {
		t.Errorf("the %s is %q, want %q", name, got, want)
	}
}

func wantPhrases(t *testing.T, lines, phrases []string) {
	t.Helper()
	text := strings.ToLower(strings.Join(lines, "\n"))
	for _, phrase := range phrases {
		wantText(t, text, strings.ToLower(phrase))
	}
}
