//go:build interop

package interop

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/client/rp"
	"github.com/zitadel/oidc/v3/pkg/oidc"
)

// node holds the URLs of the Node servers that the tests share.
var node struct{ Issuer, Keys, SDK1, SSE, Server2 string }

func startSharedServers() error {
	issuer, err := nodeLauncher.launch("provider", options{})
	if err != nil {
		return err
	}
	node.Issuer, node.Keys = issuer, issuer+"/jwks"
	for _, server := range []struct {
		kind, path string
		url        *string
	}{{"sdk1", "/mcp", &node.SDK1}, {"sse", "/sse", &node.SSE}, {"server2", "/mcp", &node.Server2}} {
		origin, err := nodeLauncher.launch(server.kind, options{Issuer: issuer})
		if err != nil {
			return err
		}
		*server.url = origin + server.path
	}
	return nil
}

// provider is an authorization server, as an MCP server and a person see it.
type provider struct {
	issuer string
	scope  string // what the MCP server requires
	verify func(ctx context.Context, token, endpoint string) (*auth.TokenInfo, error)
	user   person
	flags  []string // that mcpwalk needs for it
}

func oidcProvider() provider {
	keys := rp.NewRemoteKeySet(http.DefaultClient, node.Keys)
	return provider{
		issuer: node.Issuer,
		scope:  "notes:read",
		user: person{
			fill("[name=login]", "alice"), fill("[name=password]", "any"), submit("[type=submit]"),
			submit("[name=prompt][value=consent] ~ [type=submit]"),
		},
		verify: func(ctx context.Context, token, endpoint string) (*auth.TokenInfo, error) {
			var claims oidc.AccessTokenClaims
			payload, err := oidc.ParseToken(token, &claims)
			if err == nil {
				err = oidc.CheckSignature(ctx, token, payload, &claims, nil, keys)
			}
			if err == nil {
				err = oidc.CheckAudience(&claims, endpoint)
			}
			return &auth.TokenInfo{UserID: claims.Subject, Scopes: claims.Scopes, Expiration: claims.GetExpiration()}, err
		},
	}
}

// zitadel starts zitadel/oidc's example provider, which has opaque tokens and no dynamic registration.
func zitadel(t *testing.T) provider {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	issuer := "http://" + server.Listener.Addr().String()
	clients := map[string]*storage.Client{"debugger": storage.NativeClient("debugger", "http://127.0.0.1/callback")}
	store := storage.NewStorageWithClients(storage.NewUserStore(issuer), clients)
	server.Config.Handler = exampleop.SetupServer(issuer, store, slog.New(slog.DiscardHandler), false)
	server.Start()
	t.Cleanup(server.Close)
	party, err := rp.NewRelyingPartyOIDC(t.Context(), issuer, "debugger", "", "", nil)
	must(t, err)
	return provider{
		issuer: issuer,
		scope:  oidc.ScopeOpenID,
		user:   person{fill("#username", "test-user2"), fill("#password", "verysecure"), submit("[type=submit]")},
		flags:  []string{"--client-id", "debugger"},
		verify: func(ctx context.Context, token, _ string) (*auth.TokenInfo, error) {
			const subject = "id2"
			_, err := rp.Userinfo[*oidc.UserInfo](ctx, token, oidc.BearerToken, subject, party)
			return &auth.TokenInfo{UserID: subject, Scopes: []string{oidc.ScopeOpenID}}, err
		},
	}
}

// goSDK starts a go-sdk server and returns its URL. Only the stateless mode speaks 2026-07-28.
func goSDK(t *testing.T, p provider, stateless bool) string {
	t.Helper()
	mux := http.NewServeMux()
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	const metadataPath = "/.well-known/oauth-protected-resource/mcp"
	endpoint := site.URL + "/mcp"

	server := mcp.NewServer(&mcp.Implementation{Name: "go-sdk", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "list_notes", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "first note"}}}, nil, nil
		})
	guard := auth.RequireBearerToken(func(ctx context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		info, err := p.verify(ctx, token, endpoint)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", auth.ErrInvalidToken, err)
		}
		return info, nil
	}, &auth.RequireBearerTokenOptions{ResourceMetadataURL: site.URL + metadataPath, Scopes: []string{p.scope}, AllowMissingExpiration: true})

	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless})
	mux.Handle("/mcp", http.NewCrossOriginProtection().Handler(guard(handler)))
	mux.Handle(metadataPath, auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: endpoint, AuthorizationServers: []string{p.issuer}, ScopesSupported: []string{p.scope},
	}))
	return endpoint
}
