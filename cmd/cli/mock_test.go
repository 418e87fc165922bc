package cli_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	shared "mcpwalk/internal/mock"
)

// mock is the shared mock server, with the endpoint that commands are run on.
type mock struct {
	*shared.Server
	endpoint string
}

type request = shared.Request

const (
	resourcePath = shared.ResourcePath
	serverPath   = shared.ServerPath
	mockToken    = shared.Token
	mockTools    = shared.Tools
	doneResult   = shared.Done
	eventStream  = shared.EventStream
)

// Short names for the replies, of which most tests have several on a line.
var (
	send           = shared.Send
	answer         = shared.Answer
	response       = shared.Response
	bodyOf         = shared.BodyOf
	challenge      = http.HandlerFunc(shared.Challenge)
	needsWrite     = http.HandlerFunc(shared.NeedsWrite)
	serverMetadata = shared.ServerMetadata
	callBack       = shared.CallBack
	granting       = shared.Granting
	unsigned       = shared.Unsigned
	inTurn         = shared.InTurn
	hangUp         = shared.HangUp
	stall          = shared.Stall
	streaming      = shared.Streaming
	writeEvents    = shared.WriteEvents
)

func newMock(t testing.TB) *mock { return startMock(t, (*httptest.Server).Start) }

func startMock(t testing.TB, start func(*httptest.Server)) *mock {
	server := shared.Start(t, start)
	return &mock{server, server.URL + "/mcp"}
}

// These return the mock itself, so that a chain of them can end in a command.
func (m *mock) on(route string, handler http.HandlerFunc) *mock { m.On(route, handler); return m }
func (m *mock) open() *mock                                     { m.Open(); return m }
func (m *mock) modern() *mock                                   { m.Modern(); return m }
func (m *mock) withSessions() *mock                             { m.WithSessions(); return m }
func (m *mock) overOldTransport(events string) *mock            { m.OverOldTransport(events); return m }

// do runs a command on the mock's endpoint, with no person needed.
func (m *mock) do(t testing.TB, name string, args ...string) result {
	return mcpwalk(t, append([]string{name, m.endpoint, "--authorize", "follow"}, args...)...)
}

func (m *mock) seen(routes ...string) []request { return m.Seen(routes...) }
