package tui

import (
	"testing"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/flow"
	"mcpwalk/inspect/parse"
	"mcpwalk/internal/mock"
)

func TestWalkAsksForAnIssuerAndAClientID(t *testing.T) {
	t.Parallel()
	issuer := mock.New(t).On(mock.ServerPath, mock.ServerMetadata(`"registration_endpoint":"",`))
	server := mock.New(t).On(mock.ResourcePath, mock.Send(200, `{"resource":"$/mcp","authorization_servers":["$","`+issuer.URL+`"]}`))
	s := onMock(t, server).press("a").sees("Which authorization server?", issuer.URL).press(down, enter)
	s.sees("Register this redirect URI", "/callback").press("my-client", tab, "secret-77af01").sees("•••", "-secret-77af01").press(enter).sees("The chain holds")
	if id, secret, _ := issuer.Seen("/token")[0].BasicAuth(); id != "my-client" || secret != "secret-77af01" {
		t.Errorf("the issuer got %q and %q", id, secret)
	}
}

func TestWalkConfirmsWhereASecretGoes(t *testing.T) {
	t.Parallel()
	server := mock.New(t)
	s := onMock(t, server, func(c *flow.Config) { c.ClientID, c.ClientSecret = "id", "secret-77af01" }).press("a")
	s.sees("Send the client secret?", server.URL).press(enter).sees("Register: Cancelled", "was not sent", "r retry")
	if sent := server.Seen("/token"); len(sent) > 0 {
		t.Error("the secret was sent after a no")
	}
	s.press("r").sees("Send the client secret?").press("y").sees("✓ Register", "enter next").press("a").sees("The chain holds")
}

func TestWalkTakesAPastedCallback(t *testing.T) {
	t.Parallel()
	s := open(t, Options{Walk: new(newWalk(mock.New(t).URL + "/mcp"))}).press("a").sees("Waiting for the browser").press("y")
	s.update(tea.PasteMsg{Content: "oops\r\n"})
	s.sees("address* oops").press(enter).sees("paste the whole address")
	state := parse.Query(s.clipboard).Get("state")
	s.press(ctrlU, "http://127.0.0.1/callback?code=abcdefgh&state="+state, enter).sees("The chain holds")
}
