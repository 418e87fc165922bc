package flow_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a walker on a demo, in this process, where -race and the leak check can see it.
type rig struct {
	*flow.Walker
	t      *testing.T
	server *demo.Server
	log    redact.Log
}

func newRig(t *testing.T, options demo.Options, changes ...func(*flow.Config)) *rig {
	options.AutoApprove = true
	server, err := demo.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	config := flow.Config{Goal: flow.Whole, Mode: flow.Follow}
	config.Ask = func(context.Context, trace.Question) (string, error) { return "", nil }
	config.Endpoint, config.Timeout = server.URL, 10*time.Second
	for _, change := range changes {
		change(&config)
	}
	r := &rig{t: t, server: server}
	r.Walker = flow.New(config, &r.log)
	t.Cleanup(func() {
		r.Close()
		_ = server.Close()
	})
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err, r.walk().Verdict())
	}
}

func (r *rig) walk() *chain.Walk {
	return chain.Reduce(r.log.Events())
}

// callTakes wants a read to succeed, by way of these steps.
func (r *rig) callTakes(want string) {
	r.t.Helper()
	before := len(r.walk().Attempts)
	x, err := r.Call(r.t.Context(), flow.Request{Request: mcp.ToolCall("list_notes", "")})
	r.must(err)
	var steps []string
	for _, a := range r.walk().Attempts[before:] {
		steps = append(steps, string(a.Step))
	}
	if got := strings.Join(steps, " "); got != want || x.Call.Ending != trace.CallOK {
		r.t.Errorf("took %q and ended %s, want %q", got, x.Call.Ending, want)
	}
}

func TestEveryEraWithProbesAndAudit(t *testing.T) {
	for _, era := range demo.Eras() {
		r := newRig(t, demo.Options{Era: era}, func(c *flow.Config) { c.Probes = true })
		r.must(errors.Join(r.Run(t.Context()), r.Verify(t.Context()), r.Audit(t.Context(), nil)))
		if w := r.walk(); w.Verdict() != nil || w.Session.Version != string(era) {
			t.Errorf("%s: version %s, verdict %v", era, w.Session.Version, w.Verdict())
		}
	}
}

func TestRetryAfterARepairHeals(t *testing.T) {
	for _, fault := range demo.Faults() {
		// These need a certificate, a time-out, a probe, or an address that the repair does not bring. A denial stops no walk.
		if slices.Contains(strings.Fields("tls-untrusted tls-expired tls-wrong-name redirect-downgrade buffered-stream expiry-status accepts-any-token denial-as-403"), fault.Name) {
			continue
		}
		t.Run(fault.Name, func(t *testing.T) {
			r := newRig(t, demo.Options{Fault: fault.Name})
			if r.Run(t.Context()) == nil && r.Verify(t.Context()) == nil {
				t.Fatal("the walk did not stop")
			}
			r.server.Repair()
			w := r.walk()
			r.must(r.Retry(t.Context(), w.Attempts[len(w.Attempts)-1].Step, trace.Edit{}))
			r.must(errors.Join(r.Run(t.Context()), r.Verify(t.Context())))
			if w := r.walk(); w.Verdict() != nil || w.Latest(trace.StepCall) == nil {
				t.Errorf("the verdict stands: %+v", w.Verdict())
			}
		})
	}
}

func TestExpiredTokenIsRefreshedBeforeTheCall(t *testing.T) {
	r := newRig(t, demo.Options{TokenLifetime: time.Second})
	r.must(r.Run(t.Context()))
	time.Sleep(time.Until(r.State().Token.Expires))
	r.callTakes("refresh call")
}

func TestExpiredSessionIsOpenedAgain(t *testing.T) {
	r := newRig(t, demo.Options{Era: demo.Sessions})
	r.must(r.Run(t.Context()))
	r.server.ExpireSessions()
	r.callTakes("call session call")
}

func TestRevokedLoginLeadsToANewOne(t *testing.T) {
	r := newRig(t, demo.Options{})
	r.must(errors.Join(r.Run(t.Context()), r.Do(t.Context(), trace.StepRevoke)))
	r.callTakes("call challenge resource-metadata server-metadata register authorize token call")
}

func TestSessionSurvivesARefusedRedirect(t *testing.T) {
	var redirect atomic.Bool
	r := newRig(t, demo.Options{Era: demo.Sessions}, func(c *flow.Config) {
		behind := parse.URL(parse.Origin(c.Endpoint))
		proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(behind) }}
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if redirect.Load() {
				http.Redirect(w, r, behind.String(), http.StatusTemporaryRedirect)
			} else {
				proxy.ServeHTTP(w, r)
			}
		}))
		t.Cleanup(front.Close)
		c.Endpoint, c.Goal = front.URL+"/mcp", flow.OnDemand
	})
	r.must(r.Do(t.Context(), trace.StepTools))
	session := r.State().Session
	redirect.Store(true)
	if stop, _ := errors.AsType[*flow.Stop](r.Do(t.Context(), trace.StepTools)); stop == nil || stop.Finding.Rule != "redirect-other-port" {
		t.Fatalf("stopped with %v", stop)
	}
	redirect.Store(false)
	r.must(r.Do(t.Context(), trace.StepTools))
	if r.State().Session != session || r.walk().Verdict() != nil {
		t.Error("the session was replaced, or the verdict stands")
	}
}

func TestCancelledCallLeavesTheWalkUsable(t *testing.T) {
	for _, era := range demo.Eras() {
		r := newRig(t, demo.Options{Era: era}, func(c *flow.Config) { c.Scopes = &[]string{"notes:read", "notes:run"} })
		r.must(r.Run(t.Context()))
		ctx, cancel := context.WithCancel(t.Context())
		r.log.Listen(func(e trace.Event) {
			if e.Message != nil && strings.Contains(e.Message.JSON, "notifications/progress") {
				cancel()
			}
		})
		_, err := r.Call(ctx, flow.Request{Request: mcp.ToolCall("run_report", `{"steps":50}`)})
		if stop, _ := errors.AsType[*flow.Stop](err); stop == nil || stop.Finding.Rule != "cancelled" {
			t.Errorf("%s: stopped with %v", era, err)
		}
		told := slices.ContainsFunc(r.walk().Exchanges, func(x *chain.Exchange) bool { return x.RPC.Method == "notifications/cancelled" })
		if told == (era == demo.Modern) {
			t.Errorf("%s: notifications/cancelled sent: %v", era, told)
		}
		r.callTakes("call")
		cancel()
	}
}

func TestPersonsTimeIsCountedApart(t *testing.T) {
	const pondering = 200 * time.Millisecond
	r := newRig(t, demo.Options{}, func(c *flow.Config) {
		c.Mode, c.OpenBrowser = flow.Browser, func(string) error { return nil }
		c.Ask = func(context.Context, trace.Question) (string, error) {
			time.Sleep(pondering)
			return trace.AnswerApprove, nil
		}
	})
	r.must(r.Run(t.Context()))
	w := r.walk()
	if a := w.Latest(trace.StepAuthorize); a.Person < pondering || a.Elapsed+a.Person > w.Latest(trace.StepToken).At.Sub(a.At) {
		t.Errorf("the person took %v and the network %v", a.Person, a.Elapsed)
	}
}

func TestRetryRunsAWriteOnce(t *testing.T) {
	r := newRig(t, demo.Options{Fault: "consent-denied"}, func(c *flow.Config) { c.Goal, c.Scopes = flow.OnDemand, &[]string{"notes:write"} })
	r.Queue(flow.Request{Request: mcp.ToolCall("delete_note", `{"id":"note-a1"}`)})
	if r.Run(t.Context()) == nil {
		t.Fatal("the walk did not stop")
	}
	r.server.Repair()
	r.must(errors.Join(r.Retry(t.Context(), trace.StepCall, trace.Edit{}), r.Run(t.Context())))
	served := slices.DeleteFunc(r.walk().Exchanges, func(x *chain.Exchange) bool { return x.RPC.Method != "tools/call" || !x.OK() })
	if len(served) != 1 {
		t.Errorf("the write ran %d times", len(served))
	}
}

func TestLoginAfterThePortWasFreedListensAgain(t *testing.T) {
	r := newRig(t, demo.Options{}, func(c *flow.Config) {
		c.Mode, c.OpenBrowser = flow.Browser, func(string) error { return nil }
		c.Ask = func(ctx context.Context, q trace.Question) (string, error) {
			browser := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
			page, err := browser.Get(q.URL)
			if err != nil {
				return "", err
			}
			<-ctx.Done() // the callback ends the wait
			return "", page.Body.Close()
		}
	})
	r.must(r.Run(t.Context()))
	r.FreePort()
	r.Relogin([]string{"notes:run"})
	r.must(r.Run(t.Context()))
	if !slices.Contains(r.State().Token.Granted, "notes:run") {
		t.Errorf("granted %v", r.State().Token.Granted)
	}
}

func TestFormOfAnUnrecordedCallReachesTheLog(t *testing.T) {
	var r *rig
	r = newRig(t, demo.Options{}, func(c *flow.Config) {
		c.Scopes, c.Attended = &[]string{"notes:write"}, true
		c.Ask = func(context.Context, trace.Question) (string, error) {
			if r.walk().Question == nil {
				t.Error("a screen would not see the question")
			}
			return "{}", nil
		}
	})
	r.must(r.Run(t.Context()))
	_, err := r.Call(t.Context(), flow.Request{Request: mcp.ToolCall("share_note", `{"id":"note-a1"}`), Keep: func(*chain.Exchange) bool { return true }})
	r.must(err)
	if a := r.walk().Latest(trace.StepCall); len(a.Exchanges) != 2 || a.Outcome != trace.Passed {
		t.Errorf("recorded %d exchanges, and the outcome %q", len(a.Exchanges), a.Outcome)
	}
}

func TestSessionRetriedWithoutTheTokenLeadsToNoLogin(t *testing.T) {
	server := mock.New(t)
	r := newRig(t, demo.Options{}, func(c *flow.Config) { c.Endpoint = server.URL + "/mcp" })
	r.must(r.Run(t.Context()))
	r.must(errors.Join(r.Retry(t.Context(), trace.StepSession, trace.Edit{NoToken: true}), r.Run(t.Context())))
	if logins := len(server.Seen("/authorize")); logins != 1 {
		t.Errorf("logged in %d times", logins)
	}
}
