package cli_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpwalk/demo"
)

func TestDemoLogsAndTellsOfAChangedList(t *testing.T) {
	server, login := serveDemo(t, demo.Options{})
	changed := make(chan struct{}, 8)
	client := mcp.NewClient(&mcp.Implementation{Name: "listener"}, &mcp.ClientOptions{
		ResourceListChangedHandler: func(context.Context, *mcp.ResourceListChangedRequest) { changed <- struct{}{} },
	})
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: server.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()

	const report = `{"name":"run_report","arguments":{"steps":1},"_meta":{"io.modelcontextprotocol/logLevel":"info"}}`
	ran := mcpwalk(t, append([]string{"request", server.URL, "tools/call", "--params", report}, login...)...).exits(0).tells("info · run_report has answered")
	if strings.Contains(ran.stderr, "begins") {
		t.Error("a debug message came at the level info")
	}
	select {
	case <-changed:
	case <-time.After(20 * time.Second):
		t.Fatal("no list_changed came")
	}
	mcpwalk(t, append([]string{"read", server.URL, "notes://report"}, login...)...).exits(0).prints("Reports run: 1.")
}
