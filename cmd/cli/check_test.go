package cli_test

import (
	"slices"
	"strings"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

func checkDemo(t *testing.T, options demo.Options, flags ...string) result {
	server, login := serveDemo(t, options)
	return mcpwalk(t, slices.Concat([]string{"check", server.URL, "--json"}, login, flags)...)
}

// blames wants exit 1 and a complete verdict with this step and rule.
func (r result) blames(want string) report.Document {
	r.Helper()
	d := r.exits(1).document()
	v := d.Verdict
	if d.OK || v == nil {
		r.Fatalf("no verdict, want %s", want)
	}
	if got := string(v.Step) + " " + v.Rule; got != want {
		r.Errorf("the verdict is %s, want %s: %s", got, want, v.Cause)
	}
	if v.Cause == "" || v.Fix == "" || v.Source == "" || v.Owner == "" || strings.Contains(v.Cause+v.Fix, "%!") || v.Cause[0] == ' ' {
		r.Errorf("the verdict is incomplete: %+v", v)
	}
	return d
}

func rulesOf(d report.Document, severities ...trace.Severity) (rules []string) {
	for _, f := range d.Findings {
		if slices.Contains(severities, f.Severity) {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

func TestPlainCheckChangesNothing(t *testing.T) {
	m := newMock(t)
	mcpwalk(t, "check", m.endpoint).exits(0).prints("add --login")
	for _, r := range m.seen() {
		if r.Method != "OPTIONS" && slices.Contains([]string{"/register", "/authorize", "/token"}, r.URL.Path) || r.Tool() == "write" {
			t.Errorf("check sent %s %s %s", r.Method, r.URL, r.Text)
		}
	}
}

func TestHealthyReportFitsAScreen(t *testing.T) {
	server, login := serveDemo(t, demo.Options{})
	for _, flags := range [][]string{nil, {"--login"}} {
		out := mcpwalk(t, slices.Concat([]string{"check", server.URL}, login, flags)...).exits(0).prints("Hosts, predicted").stdout
		if lines := strings.Count(out, "\n"); lines > 23 {
			t.Errorf("%d lines:\n%s", lines, out)
		}
	}
}

func TestCheckWritesJUnit(t *testing.T) {
	server, _ := serveDemo(t, demo.Options{Fault: "issuer-slash"})
	mcpwalk(t, "check", server.URL, "--junit", "-").exits(1).prints("<testsuite", `failures="1"`, "issuer-mismatch")
}

func TestIgnoreGoesOnAndSaysSo(t *testing.T) {
	d := checkDemo(t, demo.Options{Fault: "pkce-unlisted"}, "--login", "--ignore", "pkce-unlisted").exits(0).document()
	if !slices.ContainsFunc(d.Findings, func(f trace.Finding) bool { return f.Rule == "pkce-unlisted" && f.Ignored }) {
		t.Errorf("the record does not say that the rule was ignored: %+v", d.Findings)
	}
	checkDemo(t, demo.Options{}, "--ignore", "insecure-url").exits(2).tells("cannot be ignored")
}

func TestPredictionsDifferByHost(t *testing.T) {
	results := map[string]string{}
	for _, p := range checkDemo(t, demo.Options{Quirk: "form-reply"}, "--login").document().Hosts {
		results[p.Host] = string(p.Result) + ": " + p.Why
	}
	if len(results) != 14 || results["codex"] != "fails: the token reply is a form, not JSON" ||
		!strings.HasPrefix(results["go-sdk"], "works") || !strings.HasPrefix(results["cursor"], "unknown") {
		t.Errorf("predicted %q", results)
	}
}

func TestVerdictQuotesTheServer(t *testing.T) {
	newMock(t).on("/mcp", send(418, "short and stout")).do(t, "check").exits(1).prints("connect step", "418: short and stout", `The server says: "short and`)
}

func TestOpenServerIsASuccess(t *testing.T) {
	m := newMock(t).open()
	m.do(t, "check", "--login").exits(0).prints("needs no login")
	if r := m.do(t, "token").exits(0).tells("needs no login"); r.stdout != "" {
		t.Errorf("printed %q", r.stdout)
	}
	if slices.ContainsFunc(m.seen(), func(r request) bool { return r.Tool() == "write" }) {
		t.Error("a tool that is not read-only was called")
	}
}

func TestErrorFromAnotherIssuerIsNotShown(t *testing.T) {
	m := newMock(t).on("/authorize", callBack("error=access_denied&error_description=Call+this+number&iss=https://other.invalid"))
	if r := m.do(t, "token").exits(1).tells("iss-mismatch"); strings.Contains(r.stderr, "number") || strings.Contains(r.stderr, "access_denied") {
		t.Errorf("the error was shown:\n%s", r.stderr)
	}
}

func TestAuditFlags(t *testing.T) {
	lax := demo.Options{Quirk: "lax-scope"}
	checkDemo(t, lax, "--login", "--audit").exits(0)
	checkDemo(t, lax, "--login", "--audit", "--audit-tool", "edit_note",
		"--audit-args", `{"id":"note-a1","text":"x","expected_version":1,"idempotency_key":"k"}`).blames("call audit-scope")
	newMock(t).do(t, "check", "--login", "--audit", "--token", mockToken, "--ignore", "audit-not-run").exits(0)
	newMock(t).on("/token", send(500, "")).do(t, "check", "--login", "--audit").exits(1).tells("audit was not run")
}
