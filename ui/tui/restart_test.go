package tui

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/internal/mock"
)

// restart has a mock forget its session, its token and its client. It says so as badly as real servers do.
func restart(server *mock.Server) {
	const token = "mock-token-after-the-restart"
	server.On("initialize", mock.Answer(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`, "Mcp-Session-Id", "session-new"))
	server.On("/register", mock.Send(201, `{"client_id":"second-client"}`))
	server.On("/token", func(w http.ResponseWriter, r *http.Request) {
		either(r.FormValue("client_id") == "second-client", mock.Issuing(token), mock.Send(500, "no such client"))(w, r)
	})
	server.On("/mcp", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Mcp-Session-Id") == "session-0123456789":
			mock.RPCError(400, -32000, "Bad Request")(w, r)
		case r.Header.Get("Authorization") != "Bearer "+token:
			mock.Challenge(w, r)
		default:
			server.ServeOpenly(w, r)
		}
	})
}

func TestOneKeyGetsPastARestart(t *testing.T) {
	t.Parallel()
	server := mock.New(t).WithSessions().On("/token", mock.Granting(`"refresh_token":"mock-refresh-5d41402a"`))
	s := walked(t, server).pick("read").press(enter, "7", enter).sees("✓ ok")
	restart(server)
	s.press("r").sees("does not know the session", "Press r to open a new one", ". reconnect")
	s.press(".").sees("✓ ok", "match /read", "-stopped")
	if got := len(server.Seen("/register")); got != 2 {
		t.Errorf("%d registrations, want 2", got)
	}
	s.resize(120, 50).press("1g").sees("earlier attempts", "✓ Token after refusal", "-token refused", "-≠ read", "space unfold")
	s.press(" ").sees("-earlier attempts", "≠ read")
}

func TestASavedScenarioLeavesOutTheFailuresOfARestart(t *testing.T) {
	t.Parallel()
	server, file := mock.New(t).WithSessions(), filepath.Join(t.TempDir(), "calls.yaml")
	s := walked(t, server).pick("read").press(enter, "7", enter).sees("✓ ok")
	restart(server)
	s.press("r").sees("has lost the session").press(".").sees("✓ ok", "-lost the session")
	s.press("3s", file, enter).sees("Saved")
	saved, err := os.ReadFile(file)
	if err != nil || strings.Count(string(saved), "expect: ok") != 2 || strings.Count(string(saved), "expect:") != 2 {
		t.Errorf("%v\n%s", err, saved)
	}
}

func TestARefusedSessionIsNotSentAgain(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string][]string{"a retry": {"r"}, "another call": {enter, "8", enter}} {
		t.Run(name, func(t *testing.T) {
			server := mock.New(t).WithSessions()
			s := walked(t, server).pick("read").press(enter, "7", enter).sees("✓ ok")
			server.On("initialize", mock.Answer(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`, "Mcp-Session-Id", "session-new"))
			server.On("tools/call", func(w http.ResponseWriter, r *http.Request) {
				refusal := mock.RPCError(400, -32000, "Bad Request: No valid session ID provided")
				either(r.Header.Get("Mcp-Session-Id") == "session-new", mock.Answer(`{"content":[{"type":"text","text":"back again"}]}`), refusal)(w, r)
			})
			s.press("r").sees("has lost the session")
			s.press(keys...).sees("✓ ok", "back again", "-has lost the session")
		})
	}
}

func TestReconnectingKeepsALoginThatStillWorks(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{Era: demo.Sessions}).loggedIn().read("note-a1")
	s.shell.current.Demo.ExpireSessions()
	s.press(".").sees("✓ ok", "-enter approve").press("3").sees("2 calls")
}

func TestReconnectingAsksBeforeAToolThatHasBegunToWrite(t *testing.T) {
	t.Parallel()
	s, server := onTool(t, `{}`)
	s.press(enter).sees("✓ ok")
	server.On("tools/list", mock.Answer(`{"tools":[{"name":"read","inputSchema":{}}]}`))
	s.press(".").sees("Call read?").press("n").sees("read changed")
	wantArguments(t, server, `{}`)
	s.press(".!").sees("✓ ok").press(".", enter).sees("-Call read?")
	wantArguments(t, server, `{}`, `{}`, `{}`, `{}`)
}

func TestWireHasTheChallengeInView(t *testing.T) {
	t.Parallel()
	onDemo(t, demo.Options{}).loggedIn().resize(160, 45).press("/Challenge", enter, esc, tab).sees("→ POST", "Authenticate: Bearer")
}
