package parse

import (
	"errors"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

var ErrNotRPC = errors.New("the body is JSON, but not a JSON-RPC message")

// Message is a JSON-RPC request, notification or response. ID, Params and Result are raw JSON.
type Message struct {
	ID       string
	Method   string
	Params   string
	Result   string
	Error    *RPCError
	Problems []string
	Framing  Framing
}

// Framing is what was unusual about the way in which a message came. It is zero for a message that every client reads.
type Framing struct {
	EventName  string // of its server-sent event, unless that is the default
	Unfinished bool   // no blank line closed its event
	Batched    bool   // it was one of an array
}

// Messages yields the text of each message that an event holds: its data, or else the members of a batch.
func (e Event) Messages() iter.Seq2[string, Framing] {
	framing := Framing{Unfinished: e.Unfinished, Batched: isBatch(e.Data)}
	if e.Type != "message" {
		framing.EventName = e.Type
	}
	return func(yield func(string, Framing) bool) {
		if !framing.Batched {
			yield(e.Data, framing)
			return
		}
		gjson.Parse(e.Data).ForEach(func(_, member gjson.Result) bool { return yield(member.Raw, framing) })
	}
}

func isBatch(text string) bool {
	if !strings.HasPrefix(strings.TrimSpace(text), "[") || TooDeep(text) {
		return false
	}
	return gjson.Valid(text) && gjson.Get(text, "0").IsObject()
}

// RPCError is the error member of a response. Data is raw JSON.
type RPCError struct {
	Code    int64
	Message string
	Data    string
}

// ReadError returns nil for a value that has no error code.
func ReadError(value gjson.Result) *RPCError {
	code := value.Get("code").Int()
	if code == 0 {
		return nil
	}
	return &RPCError{code, value.Get("message").String(), value.Get("data").Raw}
}

// JSON-RPC error codes that change what a client does next.
const (
	CodeParseError        = -32700
	CodeMethodNotFound    = -32601
	CodeInvalidParams     = -32602
	CodeInternalError     = -32603
	CodeServerError       = -32000 // what the TypeScript SDK gives an unknown session
	CodeHeaderMismatch    = -32020
	CodeMissingCapability = -32021
	CodeURLRequired       = -32042 // 2025-11-25: a page must be visited first
)

func (m Message) IsResponse() bool { return m.Result != "" || m.Error != nil }

// Answers reports whether the message answers the request with this raw id.
// An id echoed as a string counts, and so does an error with no id.
func (m Message) Answers(id string) bool {
	return m.IsResponse() && (m.ID == "" || gjson.Parse(m.ID).String() == gjson.Parse(id).String())
}

func RPC(text string) (Message, error) {
	object, err := Object(text)
	if err != nil {
		return Message{}, err
	}
	var m Message
	var version string
	for key, value := range object.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch key.Str {
		case "jsonrpc":
			version = value.Str
		case "id":
			m.ID = value.Raw
		case "method":
			m.Method = value.Str
		case "params":
			m.Params = value.Raw
		case "result":
			m.Result = value.Raw
		case "error":
			m.Error = ReadError(value)
		}
	}
	if m.Method == "" && !m.IsResponse() || version == "" && m.ID == "" {
		return Message{}, ErrNotRPC
	}
	if version != "2.0" {
		m.Problems = append(m.Problems, `"jsonrpc" is not "2.0"`)
	}
	if m.Result != "" && m.Error != nil {
		m.Problems = append(m.Problems, "it has both a result and an error")
	}
	if m.Result != "" && m.ID == "" {
		m.Problems = append(m.Problems, "the result has no id")
	}
	return m, nil
}
