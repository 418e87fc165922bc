package cli_test

import (
	"testing"

	shared "mcpwalk/internal/mock"
)

func TestCheckSparesTheClientOfAKeptLogin(t *testing.T) {
	t.Parallel()
	server := shared.New(t).On("/register", shared.Send(201,
		`{"client_id":"the-same","redirect_uris":[],"registration_client_uri":"$/client","registration_access_token":"mock-manage-5d21"}`))
	url := server.URL + "/mcp"
	_, do := atHome(t)
	do("check", url, "--login", "--authorize", "follow", "--as", "vscode").exits(0)
	do("login", url, "--authorize", "follow", "--no-keyring").exits(0)
	do("check", url, "--login", "--authorize", "follow", "--as", "vscode").exits(0)
	if deleted := len(server.Seen("/client")); deleted != 1 {
		t.Errorf("%d deletions, want only the one before the login", deleted)
	}
}
