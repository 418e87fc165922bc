package mock

import (
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// EventStream is the media type of server-sent events.
const EventStream = "text/event-stream"

// WriteEvents sends a part of an event stream at once.
func WriteEvents(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", EventStream)
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// Streaming sends events in which an @ stands for the response with this result. Other handlers may follow.
func Streaming(events, result string, then ...http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		WriteEvents(w, strings.ReplaceAll(events, "@", Response(r, result)))
		for _, handler := range then {
			handler(w, r)
		}
	}
}

// Resuming answers each GET with events in which an @ stands for the response to the latest request of the method.
func (s *Server) Resuming(method, events, result string, then ...http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		asked := s.Seen(method)
		r.Body = io.NopCloser(strings.NewReader(asked[len(asked)-1].Text))
		Streaming(events, result, then...)(w, r)
	}
}

// OverOldTransport makes the server speak HTTP+SSE, with no login. It sends the response to tools/call as these events.
func (s *Server) OverOldTransport(events string) *Server {
	outbox := make(chan string, 8)
	s.Open().On("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		WriteEvents(w, "event: endpoint\ndata: /messages\n\n")
		for {
			select {
			case text := <-outbox:
				WriteEvents(w, text)
			case <-r.Context().Done():
				return
			}
		}
	})
	return s.On("/messages", func(w http.ResponseWriter, r *http.Request) {
		switch gjson.Get(BodyOf(r), "method").Str {
		case "initialize":
			outbox <- "data: " + Response(r, `{"protocolVersion":"2024-11-05","capabilities":{}}`) + "\n\n"
		case "tools/call":
			outbox <- strings.ReplaceAll(events, "@", Response(r, Done))
		}
		w.WriteHeader(http.StatusAccepted)
	})
}
