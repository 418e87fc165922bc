package tui

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"mcpwalk/flow"
	"mcpwalk/flow/proxy"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/internal/mock"
)

// onRecording opens the screen on a listener before the server, and returns a way to play its clients.
func onRecording(t *testing.T, server *mock.Server) (*screen, func(name string) *mock.Client) {
	log, transport := &redact.Log{}, &http.Transport{}
	p, err := proxy.Listen("0", wire.Config{Endpoint: server.URL + "/mcp"}, log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Close(observe.Ending{})
		transport.CloseIdleConnections()
	})
	checkAs := func(recorded *chain.Walk) (Walk, error) {
		profile, err := hosts.FromRecording(recorded)
		return newWalk(recorded.Upstream, following, func(c *flow.Config) { c.Hosts, c.Recorded = true, profile }), err
	}
	return open(t, Options{CheckAs: checkAs, Recording: &Recording{Log: log, Instructions: []string{p.URL}}}), func(name string) *mock.Client {
		return &mock.Client{T: t, HTTP: &http.Client{Transport: transport}, Origin: parse.Origin(p.URL), Name: name}
	}
}

func TestARecordingShowsEachClientLive(t *testing.T) {
	s, client := onRecording(t, mock.New(t))
	s.until("Nothing has come yet", "http://127.0.0.1:").press("S")
	if !strings.HasSuffix(s.clipboard, "/mcp") {
		t.Errorf("the clipboard has %q", s.clipboard)
	}
	client("first").LogIn()
	s.press("r").until("sends nothing of its own").press("1").until("Live: recorded from first 1.", "Register", "Session")
	client("second").Initialize()
	s.until("Client 1 of 2").press("c").until("Client 2 of 2: recorded from second 1.", "no token")
	s.press("s").until("Save")
}

func TestARecordingShowsLongVariablesWhole(t *testing.T) {
	long := "export NODE_EXTRA_CA_CERTS=/" + strings.Repeat("folder/", 20)
	instructions := append(slices.Repeat([]string{"export NO_PROXY=''"}, 11), long+"last.pem")
	open(t, Options{Recording: &Recording{Log: &redact.Log{}, Instructions: instructions}}).until("Nothing has come yet", "last.pem")
}

func TestAKeyChecksAsTheRecordedClient(t *testing.T) {
	server := mock.New(t)
	server.On("/mcp", func(w http.ResponseWriter, r *http.Request) {
		either(r.UserAgent() == "blocked/1", mock.Send(http.StatusForbidden, "{}"), server.ServeMCP)(w, r)
	})
	s, client := onRecording(t, server)
	client("blocked").Initialize()
	s.until("recorded from blocked", "gets 403").press("C").until("Check as this client?").press("y", "6").until("User-Agent")
	s.press("B").until("Live: recorded from blocked")
}
