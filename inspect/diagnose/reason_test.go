package diagnose_test

import (
	"fmt"
	"slices"
	"testing"

	"mcpwalk/inspect/chain"
	. "mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

func TestReadReason(t *testing.T) {
	const mcp, auth = trace.MCPServer, trace.AuthServer
	for _, c := range []struct {
		speaker trace.Owner
		words   string
		want    string // the topics, and whether the reason is specific
	}{
		{mcp, "invalid_token: Authentication required", "[] false"},
		{mcp, "Invalid or expired token", "[expiry] false"},
		{mcp, "Missing or invalid Authorization header", "[] false"},
		{mcp, "Missing Authorization header", "[no token] true"},
		{mcp, "No token with this id in the store", "[unknown token] true"},
		{mcp, "The signature is valid, but the user is suspended", "[account] true"},
		{mcp, "Token is not expired; wrong issuer", "[issuer] true"},
		{mcp, "The audience is not valid", "[audience] true"},
		{mcp, "Bad issuer or audience", "[issuer audience] false"},
		{mcp, "Device posture outdated, see https://help.test/scope", "[] true"},
		{auth, "invalid_grant: Code expired or already used, or redirect_uri differs", "[code redirect URI] false"},
		{auth, "invalid_request: redirect_uri is missing or invalid", "[redirect URI] true"},
		{auth, "invalid_grant: grant request is invalid", "[] false"},
		{auth, "invalid_client: Client not found", "[unknown client] true"},
		{auth, "invalid_client: Client authentication failed (e.g., unknown client, no client authentication included, or unsupported authentication method).", "[] false"},
		{auth, "AADSTS7000218: The request body must contain 'client_assertion' or 'client_secret'.", "[client secret] true"},
	} {
		reason := ReadReason(c.words, c.speaker)
		if got := fmt.Sprint(reason.Topics, reason.Specific); got != c.want {
			t.Errorf("%q: got %s, want %s", c.words, got, c.want)
		}
	}
}

// FuzzReason reads a refusal's words and the marks of its vendor. Words that offer several causes state none of them.
func FuzzReason(f *testing.F) {
	f.Add(401, "Server", "nginx", "The signature is valid, but the code expired or is used; see https://help.test, trace id: 1")
	f.Add(403, "Cf-Mitigated", "challenge", "<html><title>Just a moment</title><script>x</script><center>nginx</center> AADSTS50011: bad</html>")
	f.Add(400, "WWW-Authenticate", `Bearer error_description="no audience"`, `{"error":{"message":"Bad issuer","data":["a"]}}`)
	f.Fuzz(func(t *testing.T, status int, header, value, body string) {
		x := &chain.Exchange{Response: trace.Response{Status: status, Headers: parse.Pairs(header, value), Body: body}}
		signer := vendors.Signer(&x.Response)
		if signer != "" && !slices.Contains(vendors.Recognise("", &x.Response), signer) && signer != "Caddy" {
			t.Errorf("%s signed the reply, but is not recognised", signer)
		}
		for _, speaker := range []trace.Owner{trace.MCPServer, trace.AuthServer} {
			for _, words := range []string{body, Answer(x)} {
				reason := ReadReason(words, speaker)
				if reason.Specific && len(reason.Topics) > 1 {
					t.Errorf("%q states all of %q", words, reason.Topics)
				}
			}
		}
	})
}
