package demo_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"mcpwalk/demo"
)

// connect opens the SDK's own client, with every scope.
func (h *host) connect(opts *mcp.ClientOptions) *mcp.ClientSession {
	token := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: h.login("notes:read notes:write notes:run").token()})
	client := &http.Client{Transport: &oauth2.Transport{Source: token, Base: h.client.Transport}}
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: h.URL, HTTPClient: client, MaxRetries: -1}
	if h.Era() == demo.SSE {
		transport = &mcp.SSEClientTransport{Endpoint: h.URL, HTTPClient: client}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, opts).Connect(h.t.Context(), transport, nil)
	must(h.t, err)
	h.t.Cleanup(func() { _ = session.Close() }) // the test may have ended the session
	return session
}

func TestEachEraWithTheSDKClient(t *testing.T) {
	for _, era := range demo.Eras() {
		t.Run(string(era), func(t *testing.T) {
			h := start(t, demo.Options{Era: era, AutoApprove: true})
			progress := make(chan string, 1)
			session := h.connect(&mcp.ClientOptions{
				ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { progress <- req.Params.Message },
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"role": "editor"}}, nil
				},
			})
			call := func(tool, args string) string {
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{
					Name: tool, Arguments: json.RawMessage(args), Meta: mcp.Meta{"progressToken": "p"},
				})
				must(t, err)
				text, err := json.Marshal(result)
				must(t, err)
				return string(text)
			}
			expect(t, session.InitializeResult().ProtocolVersion, string(era))
			if has := session.ID() != ""; has != (era == demo.Sessions || era == demo.March) {
				t.Errorf("session id %q", session.ID())
			}
			tools, err := session.ListTools(t.Context(), nil)
			must(t, err)
			expect(t, len(tools.Tools), "^9$")
			expect(t, call("read_note", readA1), "Q3 launch checklist")
			expect(t, call("preview_note", readA1), `"image".*"resource_link".*"structuredContent"`)
			expect(t, call("share_note", readA1), "with team@example.com as editor")
			expect(t, call("run_report", `{"steps":1}`), "report done")
			expect(t, <-progress, "step 1 of 1")
		})
	}
}

func TestModernResults(t *testing.T) {
	h := start(t, demo.Options{AutoApprove: true})
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`
	modern := func(token, method, params string, headers ...string) reply {
		return h.rpc(token, method, "{"+params+meta+"}", append(headers, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", method)...)
	}
	list := modern("", "tools/list", "")
	expect(t, list.get("result.resultType"), "complete")
	expect(t, list.get("result.tools.#.securitySchemes.0.scopes.0"), `read.*read.*write.*write.*run.*write.*read`)
	const share = `"name":"share_note","arguments":` + readA1 + ","
	expect(t, modern("", "tools/call", share, "Mcp-Name", "share_note"), `^401.*"resultType":"complete"`)
	expect(t, modern(h.login("notes:write").token(), "tools/call", share, "Mcp-Name", "share_note"), `"input_required"`)
}

// A report of a minute must not outlive its caller, its session or the server.
func TestALongCallIsInterrupted(t *testing.T) {
	for _, era := range demo.Eras() {
		h := start(t, demo.Options{Era: era, AutoApprove: true})
		ctx, cancel := context.WithCancel(t.Context())
		session := h.connect(&mcp.ClientOptions{
			ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { cancel() },
		})
		_, err := session.CallTool(ctx, &mcp.CallToolParams{
			Name: "run_report", Arguments: json.RawMessage(`{"steps":1000}`), Meta: mcp.Meta{"progressToken": "p"},
		})
		expect(t, err, "canceled")
		h.ExpireSessions()
	}
}

func TestSessionCap(t *testing.T) {
	h := start(t, demo.Options{Era: demo.Sessions, MaxSessions: 1})
	expect(t, h.rpc("", "tools/list", "{}"), "^400")
	h.initialize("")
	first := h.session
	expect(t, h.initialize(""), `^503.*-32603`)
	h.session = first
	expect(t, h.rpc("", "ping", "{}"), "^200")
	expect(t, h.do(http.MethodDelete, h.URL, "", h.mcpHeaders("")...), "^204")
	expect(t, h.initialize(""), "^200")
	h.ExpireSessions()
	expect(t, h.rpc("", "ping", "{}"), "^404")
	expect(t, h.initialize(""), "^200")
}

func TestOnlyAnIdleSessionExpires(t *testing.T) {
	t.Parallel()
	h := start(t, demo.Options{Era: demo.Sessions, MaxSessions: 2, IdleTimeout: 300 * time.Millisecond})
	h.initialize("")
	streaming := h.session
	stream, err := h.open(t.Context(), http.MethodGet, h.URL, "", h.mcpHeaders("")...)
	must(t, err)
	h.initialize("")
	idle := h.session
	ping := func(session string) reply { h.session = session; return h.rpc("", "ping", "{}") }
	roomForOne := func() bool { return h.initialize("").status == http.StatusOK } // watches without touching either

	eventually(t, roomForOne)
	busy := h.session
	expect(t, ping(idle), "^404")
	expect(t, ping(streaming), "^200")
	must(t, stream.Body.Close())
	eventually(t, func() bool { return ping(busy).status == http.StatusOK && roomForOne() })
	expect(t, ping(streaming), "^404")
}
