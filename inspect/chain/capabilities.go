package chain

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// CapabilitiesKey is the member of _meta in which a modern request says what its client can do.
const CapabilitiesKey = "io.modelcontextprotocol/clientCapabilities"

// NoteOwnCapabilities names the note on a call whose capabilities are the user's.
const NoteOwnCapabilities = "client capabilities"

// The extensions that mcpwalk can declare.
const (
	TasksExtension             = "io.modelcontextprotocol/tasks"
	ClientCredentialsExtension = "io.modelcontextprotocol/oauth-client-credentials"
	EnterpriseExtension        = "io.modelcontextprotocol/enterprise-managed-authorization"
)

// What a server can ask of a client.
const (
	Elicit    = "elicitation/create"
	Sample    = "sampling/createMessage"
	ListRoots = "roots/list"
)

// Capabilities is what a client has declared, as raw JSON. It is empty if that is not known.
type Capabilities string

// CapabilitiesIn reads the declaration in the params of a modern request.
func CapabilitiesIn(params string) Capabilities {
	return Capabilities(gjson.Get(params, "_meta."+gjson.Escape(CapabilitiesKey)).Raw)
}

// Declared is what the request itself declares, in either era.
func (x *Exchange) Declared() Capabilities {
	if x.RPC.Method == "initialize" {
		return Capabilities(gjson.Get(x.RPC.Params, "capabilities").Raw)
	}
	return CapabilitiesIn(x.RPC.Params)
}

// HasExtension reports whether the extension is declared.
func (c Capabilities) HasExtension(id string) bool {
	return gjson.Get(string(c), "extensions."+gjson.Escape(id)).Exists()
}

// Extensions lists the ids of the declared extensions.
func (c Capabilities) Extensions() []string {
	return parse.Strings(gjson.Get(string(c), "extensions.@keys"))
}

// Names lists the declared capabilities, with each extension by its id.
func (c Capabilities) Names() []string {
	return slices.Concat(Without(parse.Strings(gjson.Get(string(c), "@keys")), []string{"extensions"}), c.Extensions())
}

// Lacks names the capability that a server's request needs, if the client is known not to have declared it.
func (c Capabilities) Lacks(r ServerRequest) string {
	declared, needed := gjson.Parse(string(c)), ""
	switch {
	case c == "":
		return ""
	case r.Method == Sample:
		needed = "sampling"
	case r.Method == ListRoots:
		needed = "roots"
	case r.IsForURL():
		needed = "elicitation.url"
	case r.Method == Elicit && declared.Get("elicitation.url").Exists():
		needed = "elicitation.form"
	case r.Method == Elicit: // A declaration that names no mode stands for forms.
		needed = "elicitation"
	default:
		return ""
	}
	if declared.Get(needed).Exists() {
		return ""
	}
	return needed
}

// ServerRequest is something that the server asks of the client.
type ServerRequest struct {
	Key      string // among inputRequests, if it came there
	Method   string
	Params   string
	Exchange int
}

// IsForURL reports whether the person is asked to visit a page.
func (r ServerRequest) IsForURL() bool {
	return r.Method == Elicit && gjson.Get(r.Params, "mode").Str == "url"
}

// URL is the page to visit.
func (r ServerRequest) URL() string { return gjson.Get(r.Params, "url").Str }

// Message is what the server tells the person.
func (r ServerRequest) Message() string { return gjson.Get(r.Params, "message").Str }

// InputRequests reads what an input_required result, or a task, asks for.
func InputRequests(result string) (requests []ServerRequest) {
	for key, asked := range gjson.Get(result, "inputRequests").ForEach {
		requests = append(requests, ServerRequest{Key: key.Str, Method: asked.Get("method").Str, Params: asked.Get("params").Raw})
	}
	return requests
}

// Requests lists what the reply asks for: in its result, or in 2025-11-25's error for pages that must be visited first.
func (c *Call) Requests() (requests []ServerRequest) {
	switch {
	case c == nil:
	case c.FailedWith(parse.CodeURLRequired):
		for _, params := range gjson.Get(c.Reply.Error.Data, "elicitations").Array() {
			requests = append(requests, ServerRequest{Method: Elicit, Params: params.Raw})
		}
	case c.ResultType == InputRequired && c.Invalid == nil, c.Method == GetTask:
		requests = InputRequests(c.Reply.Result)
	}
	return requests
}

// ServerRequests lists what the server has asked of the client during the attempt, in its replies and on its streams.
func (a *Attempt) ServerRequests() (requests []ServerRequest) {
	var previous []ServerRequest
	for _, x := range a.Exchanges {
		if x.RPC.Method == GetTask && a.Task == nil { // The task has asked this of whichever call created it.
			continue
		}
		asked := x.Call.Requests()
		if len(asked) == 0 || x.Purpose.Aside() || slices.Equal(asked, previous) { // Each poll repeats what is still open.
			continue
		}
		previous = asked
		for _, request := range asked {
			request.Exchange = x.ID
			requests = append(requests, request)
		}
	}
	for _, message := range a.Messages {
		request, _ := parse.RPC(message.JSON) // An unreadable message asks nothing.
		if request.ID != "" && request.Method != "" {
			requests = append(requests, ServerRequest{Method: request.Method, Params: request.Params, Exchange: message.Exchange})
		}
	}
	return requests
}

// DeclaredFor is what the client had declared when it made an exchange, which may be nil.
func (s State) DeclaredFor(x *Exchange) Capabilities {
	if x != nil && x.IsModern() {
		return x.Declared()
	}
	return cmp.Or(s.Session, &Session{}).Declared
}
