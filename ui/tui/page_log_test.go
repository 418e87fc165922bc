package tui

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

// talkative is a mock whose GET stream sends what the channel gets. An empty text closes the stream.
func talkative(t *testing.T) (*mock.Server, chan<- string) {
	events := make(chan string, 10)
	server := mock.New(t).On("logging/setLevel", mock.Answer(`{}`))
	server.On("initialize", mock.Answer(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true},"logging":{}}}`))
	server.On("", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		for text := ":\n\n"; text != ""; {
			mock.WriteEvents(w, text)
			select {
			case text = <-events:
			case <-r.Context().Done():
				return
			}
		}
	})
	return server, events
}

func logged(level, data string) string {
	return fmt.Sprintf(`data: {"jsonrpc":"2.0","method":"notifications/message","params":{"level":%q,"data":%q}}`+"\n\n", level, data)
}

func (s *screen) onLog() *screen { return s.click(" Log") }

func TestLogShowsWhatComesBetweenCallsFromALevelUp(t *testing.T) {
	t.Parallel()
	server, events := talkative(t)
	s := walked(t, server).onLog().until("Listening, with GET")
	events <- logged("debug", "a detail") + "id: 7\n" + logged("error", "the token is "+mock.Token)
	s.until("a detail", "error the token is [", "-"+mock.Token).press("-").sees("-a detail", "the token is", "info and above")
	if asked := server.Seen("logging/setLevel"); len(asked) != 2 || gjson.Get(asked[1].Text, "params.level").Str != "info" {
		t.Errorf("the levels that were asked for: %v", asked)
	}
	events <- ""
	events <- `data: {"jsonrpc":"2.0","id":"p","method":"ping"}` + "\n\n" + logged("info", "back again")
	s.until("The stream has closed", "back again")
	seen := server.Seen()
	if resumed, pong := seen[len(seen)-2], seen[len(seen)-1]; resumed.Header.Get("Last-Event-ID") != "7" || pong.Text != `{"jsonrpc":"2.0","id":"p","result":{}}` {
		t.Errorf("after the close came %v and %s", resumed.Header, pong.Text)
	}
}

func TestLogKeepsOnlyTheLatestLines(t *testing.T) {
	t.Parallel()
	server, events := talkative(t)
	s := walked(t, server).onLog()
	recorded := len(s.shell.current.Log.Events())
	events <- strings.Repeat(logged("info", "chatter"), 5100) + logged("info", "the last word")
	s.until("the last word", "102 older dropped").press(up)
	events <- logged("info", "one more")
	s.until("2 newer lines")
	if grown := len(s.shell.current.Log.Events()) - recorded; grown != 0 {
		t.Errorf("the record has grown by %d events", grown)
	}
}

func TestLogShowsTheStartOfALongLineAndNamesTheLimitOfAnEvent(t *testing.T) {
	t.Parallel()
	server, events := talkative(t)
	s := walked(t, server).onLog().until("Listening, with GET")
	events <- logged("info", "a long one"+strings.Repeat(" x", 5000))
	s.until("info a long one x")
	events <- logged("info", strings.Repeat("x", 4<<20))
	s.until("mcpwalk closed the stream", "Listening, with GET")
}

func TestAChangedListIsFetchedAndMarked(t *testing.T) {
	t.Parallel()
	server, events := talkative(t)
	s := walked(t, server).press("2")
	server.On("tools/list", mock.Answer(`{"tools":[{"name":"fresh"},{"name":"write","description":"Now otherwise."}]}`))
	events <- `data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}` + "\n\n"
	s.until("fresh new", "write changed", "read gone", "Tools*", "3 differences").press("G", enter).sees("no longer lists")

	// On a slow machine, a list is folded before the end of its attempt is.
	slow := newSnapshot(false)
	for event := range slices.Chunk(s.shell.current.Log.Events(), 1) {
		slow.apply(event, trace.Event{})
	}
	if slow.catalogue.changes != 3 {
		t.Errorf("an event at a time gives %d differences, want 3", slow.catalogue.changes)
	}
}

func TestLogListensInBothEras(t *testing.T) {
	t.Parallel()
	for stream, options := range map[string]demo.Options{"subscriptions/listen": {}, "GET": {Era: demo.Sessions}} {
		s := onDemo(t, options, withEveryScope).loggedIn().pick("run_report").press(enter, "1", enter, "y")
		s.press(esc, "G").until("notes://report changed").onLog().until("Listening, with "+stream, "notes: run_report", "resources/list_changed")
	}
}
