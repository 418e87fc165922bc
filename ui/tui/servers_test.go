package tui

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/attended"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

// launcher starts walks with the real flow, as the command does.
type launcher struct{}

func (launcher) Open(url string) (Walk, error) { return newWalk(url), nil }

func (launcher) Demo(setup DemoSetup) (Walk, error) {
	return demoWalk(demo.Options{Fault: setup.Fault, AutoApprove: setup.Unattended, Era: when(setup.Sessions, demo.Sessions)})
}

func (launcher) Servers() ([]Server, []error) {
	return []Server{{Name: "local", NotApplicable: "it runs over stdio"}}, []error{errors.New("mcp.json is not JSON")}
}

func (launcher) Faults() (faults []Fault) {
	for _, fault := range demo.Faults() {
		faults = append(faults, Fault(fault))
	}
	return faults
}

func newWalk(url string, changes ...func(*flow.Config)) Walk {
	config, log := flow.Config{Mode: flow.Browser}, &redact.Log{}
	config.Endpoint, config.Timeout = url, time.Minute
	config.OpenBrowser = func(string) error { return nil }
	for _, change := range changes {
		change(&config)
	}
	reopen := func(url string) (Walk, error) { return newWalk(url, changes...), nil }
	return Walk{Log: log, Walker: promptWalker{attended.New(config, log), log}, Closer: io.NopCloser(nil), Reopen: reopen}
}

func demoWalk(options demo.Options, changes ...func(*flow.Config)) (Walk, error) {
	server, err := demo.Start(options)
	if err != nil {
		return Walk{}, err
	}
	if options.AutoApprove {
		changes = append(changes, following)
	}
	if server.CertPEM != nil {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(server.CertPEM)
		changes = append(changes, func(c *flow.Config) { c.TLS = &tls.Config{RootCAs: roots} })
	}
	walk := newWalk(server.URL, changes...)
	walk.Demo, walk.Closer, walk.Faulty = ownedDemo{server}, server, options.Fault != ""
	return walk, nil
}

func withEveryScope(c *flow.Config) { c.Scopes = &[]string{"notes:read", "notes:write", "notes:run"} }

type ownedDemo struct{ *demo.Server }

func (d ownedDemo) SetTokenOnly(tokenOnly bool) {
	d.SetCheck(either(tokenOnly, demo.TokenOnly, demo.PerCall))
}

// promptWalker returns from Answer only once the log has the answer, so that an answered question does not pass for idle.
type promptWalker struct {
	*attended.Walker
	log *redact.Log
}

func (w promptWalker) Answer(ctx context.Context, answer string) {
	before := w.log.Events()
	w.Walker.Answer(ctx, answer)
	for ctx.Err() == nil {
		events, grown := w.log.Since(len(before))
		if slices.ContainsFunc(events, func(e trace.Event) bool { return e.Answered != nil }) {
			return
		}
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
}

func following(c *flow.Config) { c.Mode = flow.Follow }

// onMock opens a walk to a mock server, for what the demo does not do.
func onMock(t *testing.T, server *mock.Server, changes ...func(*flow.Config)) *screen {
	t.Helper()
	return open(t, Options{Walk: new(newWalk(server.URL+"/mcp", append(changes, following)...))})
}

// walked runs the whole chain of a mock.
func walked(t *testing.T, server *mock.Server) *screen {
	t.Helper()
	return onMock(t, server).press("a").sees("enter tools")
}

// onTool selects the one tool of a mock, which is read-only and named read.
func onTool(t *testing.T, schema string) (*screen, *mock.Server) {
	t.Helper()
	schema = strings.ReplaceAll(schema, "$", `\u0024`) // The mock would put its origin there.
	server := mock.New(t).On("tools/list", mock.Answer(`{"tools":[{"name":"read","annotations":{"readOnlyHint":true},"inputSchema":`+schema+`}]}`))
	return walked(t, server).pick("read"), server
}

func wantArguments(t *testing.T, server *mock.Server, want ...string) {
	t.Helper()
	var got []string
	for _, call := range server.Seen("tools/call") {
		got = append(got, gjson.Get(call.Text, "params.arguments").Raw)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the server got %q, want %q", got, want)
	}
}
