// This is the smallest host that go-sdk's example describes. The arguments are a URL and a tool call.
// It is a module of its own, so that its version of the SDK is not tied to mcpwalk's.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

func main() {
	if err := connectAndCall(context.Background(), os.Args[1], os.Args[2]); err != nil {
		fmt.Println("FAIL", strings.Join(strings.Fields(err.Error()), " "))
		return
	}
	fmt.Println("OK")
}

func connectAndCall(ctx context.Context, endpoint, call string) error {
	var params mcp.CallToolParams
	if err := json.Unmarshal([]byte(call), &params); err != nil {
		return err
	}
	handler, err := newOAuthHandler()
	if err != nil {
		return err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "go-sdk", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: endpoint, OAuthHandler: handler}, nil)
	if err != nil {
		return err
	}
	if _, err := session.ListTools(ctx, nil); err != nil {
		return err
	}
	result, err := session.CallTool(ctx, &params)
	if err != nil || !result.IsError {
		return err
	}
	content, _ := json.Marshal(result.Content) // It came from JSON.
	return fmt.Errorf("%s", content)
}

func newOAuthHandler() (*auth.AuthorizationCodeHandler, error) {
	callbacks := make(chan url.Values, 1)
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { callbacks <- r.URL.Query() }))
	redirect := listener.URL + "/callback"
	return auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect,
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "Go SDK", RedirectURIs: []string{redirect}},
		},
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			if err := exec.Command("xdg-open", args.URL).Run(); err != nil {
				return nil, err
			}
			query := <-callbacks
			if query.Has("error") {
				return nil, fmt.Errorf("(driver) %s", query.Get("error"))
			}
			return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, nil
		},
	})
}
