package tui

import (
	"net/http"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/internal/mock"
)

func TestCallsRunsAnEarlierCallAgainOrEdited(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().press("3").sees("No call so far")
	s.read("note-a1").read("note-b1").press("3").sees("2 calls", "›⊘ read_note").press(up, "r").sees("3 calls", `read_note {"id":"note-a1"}`)
	s.press("3e", ctrlR).sees(`"id": "note-a1"`).press(ctrlR, ctrlU, "nothing", enter).sees("not_found", "edited by you")
	s.press("3").sees("4 calls").press("T").sees("◆ 401")
}

func TestCallsSendsASecretAgainThoughItShowsAMask(t *testing.T) {
	t.Parallel()
	s, server := onTool(t, `{"properties":{"password":{"type":"string"}}}`)
	s.press(enter, `a"b\n12`, enter).sees(`"password":"[secret:`).press("3r3").sees("2 calls").press("vy").copied(`a\"b\\n12`)
	wantArguments(t, server, `{"password":"a\"b\\n12"}`, `{"password":"a\"b\\n12"}`)
}

func TestCallsTellsTheOtherEndingsApart(t *testing.T) {
	t.Parallel()
	server := mock.New(t).On("tools/call", mock.Send(502, "upstream is down"))
	s := walked(t, server)
	s.press("m", "prompts/list", enter).sees("≠ JSON-RPC error", "Method not found", "enter tools")
	s.pick("read").press(enter, enter).sees("✗ request failed", "r retry")
	server.On("tools/call", mock.InTurn(mock.Answer(`{"content":[]}`), mock.Challenge))
	s.press("r").sees("✓ ok", "no content", "r retry")
	s.press("r").sees("◆ 401 unauthorized", "enter next")
}

func TestCallsTakesACancellationCalmly(t *testing.T) {
	t.Parallel()
	arrived := make(chan struct{})
	stall := func(w http.ResponseWriter, r *http.Request) { close(arrived); mock.Stall(w, r) }
	s := walked(t, mock.New(t).On("tools/call", mock.InTurn(stall, mock.Answer(mock.Done))))
	s.pick("read").press(enter).begin(enter).until("… Calling read", "… read")
	<-arrived
	s.press(esc).sees("read: Cancelled", "-✗", "r retry").press("5").sees("cancelled", "-✗")
	s.press("6").sees("The chain holds").press("r").sees("✓ ok")
}
