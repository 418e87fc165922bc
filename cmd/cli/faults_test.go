package cli_test

import (
	"slices"
	"strings"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

// verdicts gives the step and the rule that each fault must be put down to.
var verdicts = map[string]string{
	"tls-untrusted":            "connect tls-untrusted",
	"tls-expired":              "connect tls-expired",
	"tls-wrong-name":           "connect tls-wrong-name",
	"bad-gateway":              "connect bad-gateway",
	"bot-block":                "connect bot-block",
	"html-endpoint":            "connect not-mcp",
	"wrong-path":               "connect wrong-path",
	"redirect-host":            "connect redirect-other-host",
	"redirect-subdomain":       "connect redirect-subdomain",
	"redirect-port":            "connect redirect-other-port",
	"redirect-downgrade":       "connect redirect-downgrade",
	"redirect-userinfo":        "connect redirect-userinfo",
	"redirect-post-to-get":     "connect redirect-drops-post",
	"redirect-loop":            "connect redirect-loop",
	"login-redirect":           "connect login-redirect",
	"buffered-stream":          "connect stream-stalled",
	"error-in-200":             "challenge login-as-tool-error",
	"challenge-403":            "challenge challenge-not-401",
	"challenge-basic":          "challenge challenge-not-bearer",
	"expiry-status":            "challenge bad-token-status",
	"accepts-any-token":        "challenge accepts-any-token",
	"no-metadata":              "resource-metadata no-resource-metadata",
	"dead-pointer":             "resource-metadata dead-pointer",
	"html-catchall":            "resource-metadata metadata-is-html",
	"metadata-503":             "resource-metadata metadata-unavailable",
	"metadata-429":             "resource-metadata rate-limited",
	"metadata-bad-json":        "resource-metadata metadata-not-json",
	"metadata-behind-login":    "resource-metadata metadata-protected",
	"internal-urls":            "resource-metadata resource-other-origin",
	"resource-other-path":      "resource-metadata resource-mismatch",
	"no-authorization-servers": "resource-metadata no-authorization-server",
	"issuer-slash":             "server-metadata issuer-mismatch",
	"issuer-other":             "server-metadata issuer-mismatch",
	"legacy-issuer":            "server-metadata issuer-mismatch",
	"asm-misplaced":            "server-metadata server-metadata-misplaced",
	"pkce-unlisted":            "server-metadata pkce-unlisted",
	"pkce-plain-only":          "server-metadata pkce-unsupported",
	"no-token-endpoint":        "server-metadata endpoint-missing",
	"insecure-endpoint":        "server-metadata insecure-url",
	"no-registration":          "register no-client-identity",
	"closed-dcr":               "register registration-closed",
	"dcr-redirect":             "register redirect-uri-rejected",
	"dcr-grants":               "register registration-rejected",
	"stale-client":             "authorize client-unknown",
	"wrong-callback":           "authorize redirect-uri-mismatch",
	"resource-unknown":         "authorize resource-rejected",
	"no-scope":                 "authorize scope-required",
	"extra-scope":              "authorize scope-rejected",
	"no-connection":            "authorize no-connection",
	"consent-denied":           "authorize access-denied",
	"consent-307":              "authorize callback-post",
	"csp-form-action":          "authorize csp-blocks-callback",
	"iss-missing":              "authorize iss-missing",
	"iss-wrong":                "authorize iss-mismatch",
	"state-wrong":              "authorize state-mismatch",
	"basic-vs-post":            "token client-auth-method",
	"client-type":              "token client-type",
	"pkce-broken":              "token pkce-rejected",
	"token-html":               "token token-reply-not-json",
	"token-missing":            "token token-missing",
	"wrong-audience":           "token wrong-audience",
	"opaque-token":             "token opaque-token",
	"token-issuer":             "token token-issuer",
	"clock-skew":               "token clock-skew",
	"token-key":                "token token-signature",
	"session-expired":          "session session-expired",
	"session-lost":             "session session-lost",
	"session-cap":              "session session-cap",
	"host-check":               "tools host-header-refused",
	"header-stripped":          "call token-ignored",
	"step-up-stuck":            "call step-up-stuck",
	"denial-as-403":            "", // the specification allows it, so it gets a warning and no verdict
	"refresh-broken":           "refresh refresh-rejected",
}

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

func TestEveryFaultGetsItsVerdict(t *testing.T) {
	if len(verdicts) != len(demo.Faults()) {
		t.Errorf("%d verdicts for %d faults", len(verdicts), len(demo.Faults()))
	}
	for _, fault := range demo.Faults() {
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			flags := []string{"--login"}
			if fault.Name == "buffered-stream" {
				flags = append(flags, "--timeout", "2s")
			}
			r := checkDemo(t, demo.Options{Fault: fault.Name}, flags...)
			if fault.Name == "denial-as-403" {
				r.exits(0).prints("denial-as-http-error")
				return
			}
			r.blames(verdicts[fault.Name])
		})
	}
}

func TestHealthyDemoRaisesNoAlarm(t *testing.T) {
	warnings := map[demo.Era][]string{demo.March: {"no-pointer", "legacy-discovery"}, demo.SSE: {"old-transport"}}
	for _, era := range demo.Eras() {
		for _, flags := range [][]string{nil, {"--login"}, {"--login", "--audit", "--audit-tool", "delete_note", "--audit-args", `{"id":"note-a1"}`}} {
			d := checkDemo(t, demo.Options{Era: era}, flags...).exits(0).document()
			if got := rulesOf(d, trace.Error, trace.Warning); !d.OK || d.Verdict != nil || !slices.Equal(got, warnings[era]) {
				t.Errorf("%s %v: found %v, want %v", era, flags, got, warnings[era])
			}
		}
	}
}

func TestQuirksAreNamedButPass(t *testing.T) {
	for quirk, rules := range map[string]string{
		"slash-307": "redirect-followed", "agent-block": "agent-block", "no-cors": "cors-missing", "no-pointer": "no-pointer",
		"custom-pointer": "pointer-only", "meta-challenge": "challenge-in-result", "origin-resource": "resource-prefix resource-bare-origin",
		"oidc-only": "oidc-fields", "cimd-half": "cimd-without-none", "form-reply": "sloppy-token-reply", "string-expiry": "sloppy-token-reply",
		"no-refresh-token": "no-refresh-token", "no-origin-check": "origin-unchecked",
		"untidy-tools": "read-only-wants-write no-read-only-hint scope-unadvertised no-security-schemes",
	} {
		found := rulesOf(checkDemo(t, demo.Options{Quirk: quirk}, "--login").exits(0).document(), trace.Warning, trace.Info)
		if missing := chain.Without(strings.Fields(rules), found); len(missing) > 0 {
			t.Errorf("%s: found %v, but not %v", quirk, found, missing)
		}
	}
}

func TestAuditFindsWhatALoginSurvives(t *testing.T) {
	for quirk, want := range map[string]string{
		"lax-pkce": "token audit-pkce", "lax-code-reuse": "token audit-code-reuse", "lax-redirect": "authorize audit-redirect",
		"lax-rotation": "refresh audit-rotation", "lax-scope": "call audit-scope",
	} {
		checkDemo(t, demo.Options{Quirk: quirk}, "--login").exits(0)
		checkDemo(t, demo.Options{Quirk: quirk}, "--login", "--audit", "--audit-tool", "edit_note",
			"--audit-args", `{"id":"note-a1","text":"x","expected_version":1,"idempotency_key":"k"}`).blames(want)
	}
	checkDemo(t, demo.Options{Quirk: "lax-scope"}, "--login", "--audit").exits(0) // no tool was named, so none that writes is called
}

func TestPlainCheckChangesNothing(t *testing.T) {
	m := newMock(t)
	mcpwalk(t, "check", m.endpoint).exits(0).prints("add --login")
	for _, r := range m.seen() {
		if r.Method != "OPTIONS" && slices.Contains([]string{"/register", "/authorize", "/token"}, r.URL.Path) || r.tool() == "write" {
			t.Errorf("check sent %s %s %s", r.Method, r.URL, r.body)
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

func TestDowngradeAdviceIsHTTPS(t *testing.T) {
	d := checkDemo(t, demo.Options{Fault: "redirect-downgrade"}).blames("connect redirect-downgrade")
	if want := "https://" + parse.URL(d.URL).Host + "/mcp/"; !strings.Contains(d.Verdict.Fix, want) || strings.Contains(d.Verdict.Fix, "http://") {
		t.Errorf("the fix is %q, want %s in it and no http URL", d.Verdict.Fix, want)
	}
}

func TestPredictionsDifferByHost(t *testing.T) {
	results := map[string]string{}
	for _, p := range checkDemo(t, demo.Options{Fault: "no-scope"}, "--login").document().Hosts {
		results[p.Host] = string(p.Result) + ": " + p.Why
	}
	if len(results) != 5 || results["claude"] != "fails: nothing tells it which scope to ask for" || !strings.HasPrefix(results["cursor"], "unknown") {
		t.Errorf("predicted %q", results)
	}
}
