//go:build interop

package interop

import "testing"

// asMachine logs in to oidc-provider with client credentials, which needs no browser.
func asMachine(t *testing.T, args ...string) outcome {
	t.Helper()
	return mcpwalk(t, nobody, append(args, "--grant", "client-credentials", "--client-id", "machine", "--client-secret", "a secret: with + and %")...)
}

func TestElicitation(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, url, tool string }{
		{"on the reply's stream", node.SDK1, "share"},
		{"on the session's stream", node.SDK1, "share_on_get"},
		{"on the old transport", node.SSE, "share"},
		{"as input_required", node.Server2, "share"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantText(t, asMachine(t, "call", c.url, c.tool, "--input", `{"reader":"bob"}`).want(t, 0, 0).stdout, "shared with bob as viewer")
			wantText(t, asMachine(t, "call", c.url, c.tool, "--input", "decline").want(t, 0, 0).stdout, "decline")
		})
	}
	t.Run("with no answer", func(t *testing.T) {
		for _, url := range []string{node.SDK1, node.SSE, node.Server2} {
			wantText(t, asMachine(t, "call", url, "share").want(t, 1, 0).stderr, "Share with whom?")
		}
	})
}

func TestClosedStreamIsResumed(t *testing.T) {
	t.Parallel()
	wantText(t, asMachine(t, "call", node.SDK1, "hang_up").want(t, 0, 0).stdout, "resumed")
}

// The server refuses a call whose Mcp-Param headers differ from its arguments.
func TestArgumentsAreMirroredInHeaders(t *testing.T) {
	t.Parallel()
	wantText(t, asMachine(t, "call", node.Server2, "route", "region=Zürich", "shard=7").want(t, 0, 0).stdout, "routed to Zürich 7")
}
