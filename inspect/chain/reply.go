package chain

import (
	"cmp"
	"slices"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Names of the notes on a response that had to be awaited on another stream, where its own exchange cannot show these things.
const (
	NoteEventName  = "event name"
	NoteUnfinished = "unfinished event"
	NoteBatched    = "batch"
	NoteTimedOut   = "wait for the response"
)

// FramingNotes says how a response came, as far as that is unusual.
func FramingNotes(framing parse.Framing) (notes []trace.Note) {
	const from = "the response"
	if framing.EventName != "" {
		notes = append(notes, trace.Note{Name: NoteEventName, Value: framing.EventName, From: from})
	}
	if framing.Unfinished {
		notes = append(notes, trace.Note{Name: NoteUnfinished, Value: "no blank line after the data", From: from})
	}
	if framing.Batched {
		notes = append(notes, trace.Note{Name: NoteBatched, Value: "a JSON array", From: from})
	}
	return notes
}

// readReply finds the response to the exchange's request in a JSON or SSE body.
// It reads one that other clients would miss, too: the server has done the work, and the rules name the fault.
func readReply(x *Exchange) (parse.Message, error) {
	events := []parse.Event{{Data: x.Response.Body}}
	if x.Response.IsStream() {
		events = new(parse.Stream).Read(x.Response.Body, true)
	}
	unread := ErrNoResponse
	for _, event := range slices.Backward(events) {
		for text, framing := range event.Messages() {
			message, err := parse.RPC(text)
			message.Framing = framing
			if x.isAcknowledgedBy(message) {
				return parse.Message{ID: x.RPC.ID, Result: cmp.Or(message.Params, "{}"), Framing: framing}, nil
			}
			if message.Answers(x.RPC.ID) || message.Error != nil && !x.OK() {
				if message.ID != "" && message.ID != x.RPC.ID {
					message.Problems = append(message.Problems, "the id comes back as another type")
				}
				return message, nil
			}
			unread = cmp.Or(err, unread)
		}
	}
	return parse.Message{}, unread
}

// isAcknowledgedBy reports whether the message stands for the response. A healthy subscription
// has none for as long as the client listens (2026-07-28, Subscriptions).
func (x *Exchange) isAcknowledgedBy(message parse.Message) bool {
	if x.RPC.Method != "subscriptions/listen" || message.Method != "notifications/subscriptions/acknowledged" {
		return false
	}
	failure := x.Response.Failure
	return failure != nil && (failure.Kind == trace.FailTimeout || failure.Kind == trace.FailCancelled)
}
