package rules_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

// refuseIf puts a refusal before a route's healthy reply.
func refuseIf(route string, refuses func(*http.Request) bool, refusal http.HandlerFunc) setup {
	return func(r *rig) {
		healthy := r.mock.Route(route, nil)
		r.mock.On(route, func(w http.ResponseWriter, request *http.Request) {
			if refuses(request) {
				refusal(w, request)
			} else {
				healthy(w, request)
			}
		})
	}
}

func holding(text string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.Contains(r.URL.RawQuery+BodyOf(r), text) }
}

func posting(holds func(*http.Request) bool) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Method == http.MethodPost && holds(r) }
}

func lacking(text string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Method != http.MethodOptions && !holding(text)(r) }
}

func everyOther() func(*http.Request) bool {
	var requests atomic.Int32
	return func(*http.Request) bool { return requests.Add(1)%2 == 1 }
}

func onlyAtFirst() func(*http.Request) bool {
	var seen atomic.Bool
	return func(*http.Request) bool { return !seen.Swap(true) }
}

// tooSoon holds for the second request whatever the clock says, so that a slow machine meets the limit too.
func tooSoon(gap time.Duration) func(*http.Request) bool {
	var mu sync.Mutex
	var last time.Time
	requests := 0
	return func(*http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		requests++
		early := requests == 2 || time.Since(last) < gap
		last = time.Now()
		return early
	}
}

// confirmedBy wants the verdict to rest on one experiment, whose trial passed where its control failed.
func confirmedBy(change string, flags ...string) func(*rig) {
	return func(r *rig) {
		verdict := r.walk.Verdict()
		if verdict == nil || verdict.Basis != trace.Confirmed || len(verdict.Experiments) != 1 {
			r.t.Errorf("not confirmed: %+v", verdict)
			return
		}
		experiment := verdict.Experiments[0]
		control, trial := r.walk.Exchange(experiment.Control), r.walk.Exchange(experiment.Trial)
		if !strings.Contains(experiment.Change, change) || control == nil || trial == nil || !trial.Purpose.Aside() || control.Purpose.Aside() {
			r.t.Errorf("confirmed by %+v, want %q", experiment, change)
		}
		if want := strings.Join(flags, " "); !strings.Contains(verdict.Command, want) || (verdict.Command == "") != (want == "") {
			r.t.Errorf("the command is %q, want one with %q", verdict.Command, want)
		}
	}
}

func basedOn(basis trace.Basis) func(*rig) {
	return func(r *rig) {
		if verdict := r.walk.Verdict(); verdict == nil || verdict.Basis != basis {
			r.t.Errorf("the verdict is %+v, want it %s", verdict, basis)
		}
	}
}

func reaches(step trace.Step) func(*rig) {
	return func(r *rig) {
		if a := r.walk.Latest(step); a == nil || a.Outcome != trace.Passed {
			r.t.Errorf("the walk did not get through the %s step", step)
		}
	}
}

func sends(route string, most int) func(*rig) {
	return func(r *rig) {
		sent := slices.DeleteFunc(r.mock.Seen(route), func(seen Request) bool { return seen.Method == http.MethodOptions })
		if len(sent) > most {
			r.t.Errorf("%s got %d requests, want %d at most", route, len(sent), most)
		}
	}
}

// withPerson has a person follow each authorization URL, and wants that to be asked just once.
func withPerson(r *rig) {
	var consents atomic.Int32
	r.config.Mode, r.config.OpenBrowser = flow.Browser, func(string) error { return nil }
	r.config.Ask = func(_ context.Context, question trace.Question) (string, error) {
		if question.Kind == trace.AskBrowser && consents.Add(1) > 1 {
			r.t.Error("the person was asked for a second consent")
		}
		return trace.AnswerApprove, nil
	}
}

func experimentCases() []row {
	bare := Send(400, `{"error":"invalid_request"}`)
	firewall := refuseIf("/register", holding("127.0.0.1"), Send(403, `{"message":"Forbidden"}`, "x-amzn-ErrorType", "ForbiddenException"))
	noResource := refuseIf("/authorize", holding("resource="), CallBack("error=invalid_request&error_description=AADSTS901002%3A+The+%27resource%27+request+parameter+is+not+supported."))
	onlyJSON := refuseIf("/token", posting(func(r *http.Request) bool { return r.Header.Get("Content-Type") != "application/json" }), Send(415, ""))
	isCached := func(r *http.Request) bool { return r.URL.RawQuery == "" }
	deletable := func(w http.ResponseWriter, r *http.Request) {
		Send(201, `{"client_id":"`+rand.Text()+`","registration_client_uri":"$/register/1","registration_access_token":"manage-4d1f9a77c2"}`)(w, r)
	}
	return []row{
		when("a firewall refuses one spelling of loopback", firewall).fails("register redirect-uri-spelling").
			and(confirmedBy("http://localhost:", "--redirect-uri", "http://localhost:")).and(reaches(trace.StepCall)).alsoInItsHAR(),
		when("the same, with a person", firewall, withPerson).fails("register redirect-uri-spelling").and(reaches(trace.StepCall)),
		when("no loopback at all", refuseIf("/register", holding("http://"), bare)).fails("register redirect-uri-spelling").saying("every loopback"),
		when("the resource parameter is refused", noResource).fails("authorize resource-rejected").and(confirmedBy("without resource", "--resource", "none")).and(reaches(trace.StepCall)),
		when("the same needs no second consent", noResource, withPerson).fails("authorize resource-rejected").and(confirmedBy("without resource", "--resource", "none")),
		when("one member of a registration is refused", refuseIf("/register", holding("application_type"), bare)).fails("register parameter-refused").
			and(confirmedBy("without application_type")),
		when("one of many missing members is required", refuseIf("/register", lacking("logo_uri"), bare)).fails("register parameter-required").
			and(confirmedBy("with logo_uri")).and(sends("/register", 26)),
		when("two are required", refuseIf("/authorize", lacking("nonce="), bare), refuseIf("/authorize", lacking("access_type="), bare)).
			fails("authorize parameter-required").saying("without nonce and without access_type"),
		when("a token endpoint parses no forms", onlyJSON).fails("token encoding-refused").and(confirmedBy("application/json")).and(reaches(trace.StepCall)).alsoInItsHAR(),
		when("the same, on the code of one consent", onlyJSON, withPerson).fails("token encoding-refused").and(sends("/authorize", 1)),
		when("a filter wants an Origin", refuseIf("/token", posting(func(r *http.Request) bool { return r.Header.Get("Origin") == "" }), bare)).
			fails("token header-decides").and(confirmedBy("with Origin")),
		when("a cache keeps the 401, and does not say so", refuseIf("/mcp", isCached, Challenge)).fails("session stale-cache").on(trace.Proxy).and(confirmedBy("?mcpwalk=")),
		when("the newest version is refused with no reason", refuseIf("initialize", holding("2025-11-25"), Send(400, ""))).
			fails("session version-unhandled").and(confirmedBy("2025-06-18", "--protocol", "2025-06-18")),
		when("every other call fails", refuseIf("tools/call", everyOther(), Send(500, ""))).fails("call unsteady").saying("✗ ✓ ✗ ✓").and(basedOn(trace.Confirmed)),
		when("only the first call fails", refuseIf("tools/call", onlyAtFirst(), Send(500, ""))).fails("call unsteady").and(basedOn(trace.Suspected)),
		when("the code is on the other instance", refuseIf("/token", posting(everyOther()), Send(400, `{"error":"invalid_grant"}`))).fails("token unsteady"),
		when("a limiter answers 503", open, refuseIf("/mcp", tooSoon(400*time.Millisecond), Send(503, ""))).
			fails("session pace-limited").and(confirmedBy("between requests")).waiting(),
		when("a write is never an experiment", on("tools/call", Send(500, "")), walking(flow.Whole, func(r *rig, walker *flow.Walker) {
			_, _ = walker.Call(r.ctx, flow.Request{Request: mcp.ToolCall("write", "")})
		})).fails("call server-error").and(sends("tools/call", 1)),
		when("trials register few clients, and delete them", on("/register", deletable), on("/register/1", Send(204, "")), on("/authorize", bare)).
			fails("authorize authorization-refused").and(sends("/register", 10)).and(func(r *rig) {
			registered := slices.DeleteFunc(r.mock.Seen("/register"), func(seen Request) bool { return seen.Method != http.MethodPost })
			if deleted := r.mock.Seen("/register/1"); len(deleted) != len(registered) || len(deleted) < 2 {
				r.t.Errorf("registered %d clients and deleted %d", len(registered), len(deleted))
			}
		}),

		demoFault("loopback-firewall").fails("register redirect-uri-spelling").and(confirmedBy("http://localhost:", "--redirect-uri")).and(reaches(trace.StepCall)),
		demoFault("json-only-token").fails("token encoding-refused").and(confirmedBy("application/json")).and(reaches(trace.StepRefresh)),
		demoFault("two-instances").fails("token unsteady").and(basedOn(trace.Confirmed)),
		demoFault("silent-cache").fails("session stale-cache").on(trace.Proxy).and(confirmedBy("?mcpwalk=")),
		demoFault("bare-refusal").fails("tools token-rejected"),
		demoFault("several-faults").fails("server-metadata pkce-unlisted").
			withErrors("pkce-unlisted", "redirect-uri-spelling", "encoding-refused").and(reaches(trace.StepCall)),

		when("one run tells every fault", on(ServerPath, ServerMetadata(`"code_challenge_methods_supported":null,`)), firewall, noResource, onlyJSON).
			fails("server-metadata pkce-unlisted").withErrors("pkce-unlisted", "redirect-uri-spelling", "resource-rejected", "encoding-refused").and(reaches(trace.StepCall)),
		when("another server's metadata is read, but leads to no login", on(ResourcePath, Send(200, `{"resource":"https://other.test/mcp","authorization_servers":["$"]}`))).
			fails("resource-metadata resource-other-origin").and(reaches(trace.StepServerMetadata)).and(sends("/register", 0)),
	}
}
