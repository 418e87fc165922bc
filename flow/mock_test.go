package flow_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

var write = flow.Request{Request: mcp.ToolCall("write", "")}

// secureMock serves https, where requests overlap and an era is remembered.
func secureMock(t *testing.T) *mock.Server { return mock.Start(t, (*httptest.Server).StartTLS) }

// onMock is a rig on the mock, with a person who says yes to everything.
func onMock(t *testing.T, server *mock.Server, config flow.Config) *rig {
	config.Mode, config.Overlap = flow.Follow, true
	config.Endpoint, config.Timeout = server.URL+"/mcp", 10*time.Second
	config.Ask = func(context.Context, trace.Question) (string, error) { return trace.AnswerYes, nil }
	if server.TLS != nil {
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		config.TLS.RootCAs.AddCert(server.Certificate())
	}
	r := &rig{t: t}
	r.Walker = flow.New(config, &r.log)
	t.Cleanup(r.Close)
	return r
}

func (r *rig) wantFinding(rule string) {
	r.t.Helper()
	findings := r.walk().Findings()
	if !slices.ContainsFunc(findings, func(f trace.Finding) bool { return f.Rule == rule }) {
		r.t.Errorf("no %s among %+v", rule, findings)
	}
}

func wantRequests(t *testing.T, server *mock.Server, route string, want int) {
	t.Helper()
	got := len(server.Seen(route))
	if got != want {
		t.Errorf("%d requests for %s, want %d", got, route, want)
	}
}
