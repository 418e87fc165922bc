package rules_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/scenario"
	"mcpwalk/flow/survey"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

// A rig runs the real flow in this process, against servers on loopback. Only this file knows how.
type rig struct {
	t      *testing.T
	ctx    context.Context
	mock   *mock.Server
	config flow.Config
	run    func() // ends by setting walk
	log    redact.Log
	walk   *chain.Walk
}

// A setup changes the servers, the settings, or what is done with them.
type setup func(*rig)

func newRig(t *testing.T, setups []setup) *rig {
	r := &rig{t: t, ctx: t.Context(), config: flow.Config{Mode: flow.Follow}}
	r.use(mock.New(t))
	r.config.Timeout = time.Minute
	r.config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	r.config.Dial = dialLoopback
	r.config.Ask = confirmOnly
	checking(flow.Whole, nil)(r)
	for _, apply := range setups {
		apply(r)
	}
	return r
}

func (r *rig) use(server *mock.Server) { r.mock, r.config.Endpoint = server, server.URL+"/mcp" }

// dialLoopback knows no name but this machine's, so that no case can reach the network or ask a resolver.
func dialLoopback(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error) {
	if host, _, _ := net.SplitHostPort(address); !parse.Loopback(host) {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return dialer.DialContext(ctx, "tcp", address)
}

// confirmOnly answers as a command does that has no person at its terminal.
func confirmOnly(_ context.Context, question trace.Question) (string, error) {
	switch question.Kind {
	case trace.AskConfirm:
		return trace.AnswerYes, nil
	case trace.AskInput:
		return "", &trace.Halt{Kind: trace.HaltInput, Detail: "The server asks: " + question.Prompt}
	case trace.AskVisit:
		return "", &trace.Halt{Kind: trace.HaltVisit}
	}
	return "", errors.New("nobody is there")
}

func (r *rig) readLog() {
	r.walk = chain.Reduce(r.log.Events())
}

// walking makes the case one walk towards the goal. Why it stopped is in the log, so errors are dropped.
func walking(goal flow.Goal, act func(*rig, *flow.Walker)) setup {
	return func(r *rig) {
		r.run = func() {
			r.config.Goal, r.config.Probes = goal, goal != flow.OnDemand
			r.config.Disposable = r.config.Probes
			walker := flow.New(r.config, &r.log)
			act(r, walker)
			walker.Close()
			r.readLog()
		}
	}
}

// checking does what the check command does, and then more if the walk holds.
func checking(goal flow.Goal, more func(*rig, *flow.Walker)) setup {
	return walking(goal, func(r *rig, walker *flow.Walker) {
		if walker.Check(r.ctx) == nil && more != nil {
			more(r, walker)
		}
	})
}

var withoutLogin = checking(flow.Discovery, nil)

var auditing = checking(flow.Whole, func(r *rig, walker *flow.Walker) { _ = walker.Audit(r.ctx, nil) })

func auditingTool(name, arguments string) setup {
	return checking(flow.Whole, func(r *rig, walker *flow.Walker) { _ = walker.Audit(r.ctx, new(mcp.ToolCall(name, arguments))) })
}

func requesting(request mcp.Request) setup {
	return walking(flow.OnDemand, func(r *rig, walker *flow.Walker) { _, _ = walker.Call(r.ctx, flow.Request{Request: request}) })
}

func calling(tool, arguments string) setup { return requesting(mcp.ToolCall(tool, arguments)) }

// recorded judges one reply, in place of a walk. It is for what loopback cannot give, or not quickly.
func recorded(step trace.Step, response trace.Response) setup {
	const endpoint = "https://mcp.test/mcp"
	return func(r *rig) {
		r.run = func() {
			record := chain.NewRecorder(&r.log)
			record.Append(trace.Event{Start: &trace.Start{URL: endpoint}})
			span := record.Begin(trace.Began{Step: step})
			response.ID = span.Request(trace.Request{Purpose: trace.ForMCP, Method: "POST", URL: endpoint, Body: `{"jsonrpc":"2.0","id":1,"method":"ping"}`})
			span.Response(response)
			span.Finish(chain.Passed(""), rules.Judge)
			r.readLog()
		}
	}
}

// onDemo walks the demo in place of the mock.
func onDemo(options demo.Options) setup {
	options.AutoApprove = true
	return func(r *rig) {
		server, err := demo.Start(options)
		if err != nil {
			r.t.Fatal(err)
		}
		r.t.Cleanup(func() { _ = server.Close() })
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(server.CertPEM)
		r.config.Endpoint, r.config.TLS = server.URL, &tls.Config{RootCAs: roots}
	}
}

// overTLS replaces the mock with one that speaks TLS and is trusted, so it comes before any change to the mock.
func overTLS(config *tls.Config) setup {
	return func(r *rig) {
		r.use(mock.Start(r.t, func(s *httptest.Server) {
			s.TLS = config
			s.StartTLS()
		}))
		roots := x509.NewCertPool()
		roots.AddCert(r.mock.Certificate())
		r.config.TLS = &tls.Config{RootCAs: roots}
	}
}

// asPublic makes the mock seem to be on the internet, as mcp.test. The connections still go to loopback.
func asPublic(r *rig) {
	r.config.Endpoint = parse.URL(r.mock.URL).Scheme + "://mcp.test/mcp"
	r.config.TLS = &tls.Config{InsecureSkipVerify: true}
	r.config.Dial = func(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error) {
		if host, _, _ := net.SplitHostPort(address); host != "mcp.test" {
			return dialLoopback(ctx, dialer, address)
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.mock.Listener.Addr().String())
		if err != nil {
			return nil, err
		}
		return publicConn{conn}, nil
	}
}

type publicConn struct{ net.Conn }

func (publicConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(203, 0, 113, 7), Port: 443} }

// deafAddress is a port that refuses connections. A connection to the mock holds it, so no other server can take it.
func (r *rig) deafAddress() string {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.DialContext(r.ctx, "tcp", r.mock.Listener.Addr().String())
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

// on replaces a route of the mock.
func on(route string, handler http.HandlerFunc) setup {
	return func(r *rig) { r.mock.On(route, handler) }
}

func open(r *rig)         { r.mock.Open() }
func modern(r *rig)       { r.mock.Modern() }
func withSessions(r *rig) { r.mock.WithSessions() }

// atPath gives the walk another path on the mock.
func atPath(path string) setup { return func(r *rig) { r.config.Endpoint = r.mock.URL + path } }

func withToken(token string) setup { return func(r *rig) { r.config.Token = token } }
func withClientID(id string) setup { return func(r *rig) { r.config.ClientID = id } }

func withScopes(scopes ...string) setup { return func(r *rig) { r.config.Scopes = &scopes } }
func withProtocol(version string) setup { return func(r *rig) { r.config.Protocol = version } }
func ignoring(ids ...string) setup      { return func(r *rig) { r.config.Ignore = ids } }

func withSecret(r *rig) { r.config.ClientID, r.config.ClientSecret = "mine", "my-secret-5521" }

func asMachine(r *rig) {
	withSecret(r)
	r.config.Grant = trace.ClientCredentials
}

// impatient is for a case that waits. The timeout leaves the healthy requests room on a loaded machine.
func impatient(r *rig) { r.config.Timeout = 2 * time.Second }

// posts wants that many POST requests to a route, which leaves out the CORS probes.
func posts(route string, want int) func(*rig) {
	return func(r *rig) {
		got := 0
		for _, request := range r.mock.Seen(route) {
			if request.Method == http.MethodPost {
				got++
			}
		}
		if got != want {
			r.t.Errorf("%s got %d POST requests, want %d", route, got, want)
		}
	}
}

// playing runs a scenario in place of a walk.
func playing(text string) setup {
	return func(r *rig) {
		r.run = func() {
			steps, err := scenario.Parse(text, func(string) string { return "" })
			if err != nil {
				r.t.Fatal(err)
			}
			start := func(config flow.Config) *flow.Walker {
				walker := flow.New(config, &r.log)
				r.t.Cleanup(walker.Close)
				return walker
			}
			steps.Run(r.ctx, survey.Server{Config: r.config, Log: &r.log, NewWalker: start}, scenario.Person{Tell: func(string) {}})
			r.readLog()
		}
	}
}
