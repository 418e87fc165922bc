package teach_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/teach"
	"mcpwalk/inspect/trace"
)

const (
	endpoint = "https://notes.test/v1/mcp"
	issuer   = "https://id.test/acme"
	verifier = "a-verifier-that-must-stay-secret"
	callback = "http://127.0.0.1:1/callback?state=s&"
)

var everyStep = append(slices.Clone(trace.ChainSteps),
	trace.StepProbe, trace.StepAudit, trace.StepReplicas, trace.StepRefusals, trace.StepSoak, trace.StepAction, trace.StepRevoke, trace.StepDisconnect)

// script records a walk, and shows it as a view sees it.
type script struct {
	log      *redact.Log
	recorder *chain.Recorder
	now      time.Time
	chain.Span
}

func newScript() *script {
	s := &script{log: &redact.Log{}, now: time.Unix(1e9, 0)}
	s.recorder = chain.NewRecorder(s.log)
	s.recorder.Clock = func() time.Time { return s.now }
	s.recorder.Append(trace.Event{Start: &trace.Start{URL: endpoint, Login: true}})
	return s
}

func (s *script) step(step trace.Step, outcome trace.Outcome, run func(), findings ...trace.Finding) {
	s.Span = s.recorder.Begin(trace.Began{Step: step})
	run()
	s.Finish(chain.Conclusion{Outcome: outcome}, func(*chain.Walk, *chain.Attempt) []trace.Finding { return findings })
}

func (s *script) send(purpose trace.Purpose, url, body string, status int, reply string, headers ...string) {
	method := map[bool]string{true: "GET", false: "POST"}[body == ""]
	id := s.Request(trace.Request{Purpose: purpose, Method: method, URL: url, Body: body})
	s.Response(trace.Response{ID: id, Status: status, Body: reply, Headers: parse.Pairs(headers...), Timing: trace.Timing{Total: time.Millisecond}})
}

func (s *script) rpc(method string, status int, result string, headers ...string) {
	s.send(trace.ForMCP, endpoint, `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":{"name":"add"}}`,
		status, `{"jsonrpc":"2.0","id":1,"result":`+result+`}`, headers...)
}

func (s *script) authorize(outcome trace.Outcome, answer string, hops func()) {
	s.step(trace.StepAuthorize, outcome, func() {
		s.Learn(trace.Facts{Authorization: &trace.Authorization{URL: issuer + "/login?scope=read+write&code_challenge=HASH", Verifier: verifier}})
		s.Append(trace.Event{Question: &trace.Question{Kind: trace.AskBrowser}})
		hops()
		s.now = s.now.Add(7 * time.Second)
		s.Append(trace.Event{Answered: &trace.Answered{}})
		if answer != "" {
			s.Learn(trace.Facts{Callback: &trace.Callback{URL: callback + answer}})
		}
	})
}

func (s *script) walk() *chain.Walk {
	return chain.Reduce(s.log.Events())
}

func login() *script {
	s := newScript()
	s.step(trace.StepConnect, trace.Passed, func() { s.rpc("initialize", 401, "null", "WWW-Authenticate", `Bearer scope="read"`) })
	s.step(trace.StepChallenge, trace.Passed, func() {})
	s.step(trace.StepResourceMetadata, trace.Passed, func() {
		s.send(trace.ForResource, "https://notes.test/.well-known/oauth-protected-resource/v1/mcp", "", 404, "")
		s.send(trace.ForResource, "https://notes.test/.well-known/oauth-protected-resource", "", 200, `{"authorization_servers":["`+issuer+`"]}`)
		s.send(trace.ProbeResource, "https://notes.test/elsewhere", "", 404, "")
		s.Learn(trace.Facts{Issuer: &trace.Issuer{URL: issuer}})
	})
	s.step(trace.StepServerMetadata, trace.Passed, func() {
		s.send(trace.ForServer, issuer+"/.well-known/openid-configuration", "", 200, `{"token_endpoint":"`+issuer+`/token"}`)
	})
	s.step(trace.StepRegister, trace.Passed, func() { s.send(trace.ForRegister, issuer+"/new", "{}", 201, `{"client_id":"c-9"}`) })
	s.authorize(trace.Passed, "code=the-code", func() {})
	s.step(trace.StepToken, trace.Passed, func() {
		s.send(trace.ForToken, issuer+"/token", "code=the-code&code_verifier="+verifier, 200, `{"access_token":"the-token","scope":"read","expires_in":60}`)
	})
	s.step(trace.StepProbe, trace.Passed, func() { s.send(trace.ProbeCORS, endpoint, "", 204, "") })
	s.step(trace.StepCall, trace.Failed, func() {
		s.rpc("tools/call", 403, "null", "WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)
	})
	return s
}

func wantArrows(t *testing.T, w *chain.Walk, want string) {
	t.Helper()
	got := "\n"
	for _, a := range teach.Sequence(w) {
		got += fmt.Sprintf("%c>%c %s", a.From.String()[0], a.To.String()[0], a.Label)
		if a.Reply {
			got += " " + a.Elapsed.String()
		}
		got += map[bool]string{true: " FAILED\n", false: "\n"}[a.Failed]
	}
	if got != want {
		t.Errorf("got%swant%s", got, want)
	}
}

func TestSequenceOfALogin(t *testing.T) {
	wantArrows(t, login().walk(), `
C>M initialize
M>C 401 login required 1ms
C>M GET resource metadata
M>C 404 Not Found 1ms
C>M GET resource metadata
M>C 200 OK 1ms
C>A GET OpenID metadata
A>C 200 OK 1ms
C>A POST /acme/new
A>C 201 client_id 1ms
C>B open the login page
B>A GET /acme/login
A>B redirect: code 0s
B>C callback: code 7s
C>A POST code + verifier
A>C 200 access_token 1ms
C>M tools/call add
M>C 403 insufficient_scope 1ms FAILED
`)
}

func TestSequenceOfLoginsThatFail(t *testing.T) {
	s := newScript()
	s.authorize(trace.Failed, "error=access_denied", func() {})
	s.authorize(trace.Failed, "", func() { s.send(trace.ForBrowser, issuer+"/login", "", 400, "") })
	s.step(trace.StepToken, trace.Running, func() { s.Request(trace.Request{Purpose: trace.ForToken, Method: "POST", URL: issuer}) })
	wantArrows(t, s.walk(), `
C>B open the login page
B>A GET /acme/login
A>B redirect: access_denied 0s FAILED
B>C callback: access_denied 7s FAILED
C>B open the login page
B>A GET /acme/login
A>B 400 Bad Request 1ms FAILED
B>C no callback 7s FAILED
C>A POST /acme
`)
}

func BenchmarkSequence(b *testing.B) {
	for _, calls := range []int{1000, 10000} {
		s := newScript()
		for range calls {
			s.step(trace.StepCall, trace.Passed, func() { s.rpc("tools/call", 200, "{}") })
		}
		w := s.walk()
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			for b.Loop() {
				teach.Sequence(w)
			}
		})
	}
}

func flat(l teach.Lesson) string {
	lines := []string{l.Title, l.Source}
	for _, s := range l.Sections {
		lines = append(append(lines, "", s.Heading, s.Text), s.Figure...)
	}
	return strings.Join(lines, "\n")
}

func TestEveryStepHasALessonInEveryState(t *testing.T) {
	for _, step := range everyStep {
		s := newScript()
		s.step(step, trace.Failed, func() {}, trace.Finding{Severity: trace.Error, Cause: "The cause."})
		empty, full := s.walk(), login().walk()
		failed := teach.Why(step, empty, empty.Latest(step))
		if text := flat(failed); !strings.Contains(text, "Nothing that it can use") || !strings.Contains(text, "The cause.") {
			t.Errorf("%s claims what a failed attempt did not get:\n%s", step, text)
		}
		for _, l := range []teach.Lesson{failed, teach.Why(step, nil, nil), teach.Why(step, full, nil), teach.Why(step, full, full.Latest(step))} {
			if l.Title == "" || l.Source == "" || len(l.Sections) < 5 {
				t.Errorf("%s: incomplete lesson %+v", step, l)
			}
			for _, section := range l.Sections {
				tooWide := func(line string) bool { return utf8.RuneCountInString(line) > 46 && len(strings.Fields(line)) > 1 }
				if section.Text == "" || slices.ContainsFunc(section.Figure, tooWide) {
					t.Errorf("%s: empty or too wide: %q", step, section)
				}
			}
		}
	}
}

func TestLessonsUseTheWalksOwnValues(t *testing.T) {
	w := login().walk()
	for step, parts := range map[trace.Step][]string{
		trace.StepChallenge:        {"refuses initialize with status 401", "scope  read"},
		trace.StepResourceMetadata: {"1. path inserted → 404\n     https://notes.test\n   + /.well-known/oauth-protected-resource\n   + /v1/mcp\n2. root → 200"},
		trace.StepServerMetadata:   {"3. OpenID, appended → 200\n     https://id.test\n   + /acme\n   + /.well-known/openid-configuration"},
		trace.StepRegister:         {"c-9", "no secret"},
		trace.StepAuthorize:        {"[verifier:", "SHA-256", "  HASH", "[code:"},
		trace.StepToken:            {"asked for write but", "1m0s", "[token:"},
		trace.StepCall:             {"> 403 scope", "missing      write", "403 against isError"},
	} {
		text := flat(teach.Why(step, w, w.Latest(step)))
		for _, part := range parts {
			if !strings.Contains(text, part) || strings.Contains(text, "example.com") || strings.Contains(text, verifier) {
				t.Errorf("%s lacks %q, or shows an example or a secret:\n%s", step, part, text)
			}
		}
	}
}

func TestTheExampleVerifierHashesToItsChallenge(t *testing.T) {
	figure := teach.Why(trace.StepToken, nil, nil).Sections[1].Figure
	sum := sha256.Sum256([]byte(strings.TrimSpace(figure[1])))
	if want := base64.RawURLEncoding.EncodeToString(sum[:]); strings.TrimSpace(figure[4]) != want {
		t.Errorf("got %q, want the challenge %s", figure, want)
	}
}

func TestDefine(t *testing.T) {
	for name, part := range map[string]string{
		"WWW-Authenticate": "challenge", "mcp-session-ID": "404", "Mcp-Param-Region": "x-mcp-header", ":authority": "host name",
		"resource_metadata": "exactly", "scp": "Permissions", "issuer": "slash", "redirect_uris": "browser",
		"code_verifier": "PKCE", "aud": "audience", "readOnlyHint": "change nothing", "isError": "200",
	} {
		if got := teach.Define(name); !strings.Contains(got, part) {
			t.Errorf("%s: got %q, want %q in it", name, got, part)
		}
	}
	for _, name := range []string{"", "X-Unheard-Of", "# Headers"} {
		if got := teach.Define(name); got != "" {
			t.Errorf("%q: got %q", name, got)
		}
	}
}
