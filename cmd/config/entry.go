package config

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"mcpwalk/inspect/parse"
)

// entry reads one server and remembers the first problem.
type entry struct {
	file
	app      string
	problem  string
	remarks  []string
	filledIn []string // the values of its variables so far
}

func (e *entry) complain(at gjson.Result, format string, args ...any) {
	if e.problem == "" {
		e.problem = fmt.Sprintf("line %d: ", e.line(at)) + fmt.Sprintf(format, args...)
	}
}

func (f file) server(value gjson.Result, app string) Server {
	e := entry{file: f, app: app}
	s := Server{File: f.path, App: app, NotApplicable: otherTransport(value)}
	if s.NotApplicable != "" {
		return s
	}
	url := get(value, "url")
	if url.Str == "" {
		e.complain(value, `the entry needs a "url" or a "command", as a string`)
	}
	usable := s
	usable.URL = strings.TrimSpace(e.text(url, "the URL"))
	if u := parse.URL(usable.URL); u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		e.complain(url, "the URL is not a valid http:// or https:// one")
	}
	for _, value := range e.filledIn {
		isWord := len(value) < 20 && !strings.ContainsAny(value, "0123456789") // such as a stage's name
		if len(value) >= 8 && !isWord && !strings.Contains(value, "://") && !strings.Contains(parse.URL(usable.URL).Host, value) {
			usable.Secrets = append(usable.Secrets, value)
		}
	}
	usable.Headers = e.headers(get(value, "headers"))
	if helper := get(value, "headersHelper"); helper.Str != "" {
		e.complain(helper, "its headers come from a command, which mcpwalk does not run; give the URL and -H instead")
	}
	e.login(value, &usable)
	usable.Remarks = e.remarks
	if e.problem != "" {
		s.URL, s.NotApplicable = url.Str, e.problem
		return s
	}
	return usable
}

func otherTransport(value gjson.Result) string {
	kind, url := get(value, "type").Str, get(value, "url").Str
	switch scheme, _, _ := strings.Cut(url, "://"); {
	case kind == "stdio" || url == "" && get(value, "command").Exists():
		return "a local program (stdio), with no HTTP login to walk"
	case kind == "ws" || scheme == "ws" || scheme == "wss":
		return "a WebSocket server, not an HTTP one"
	case scheme == "unix" || scheme == "pipe":
		return "a server on a local socket, which mcpwalk does not dial"
	}
	return ""
}

func (e *entry) headers(object gjson.Result) (headers parse.Fields) {
	if object.Type != gjson.Null && !object.IsObject() {
		e.complain(object, `"headers" must be an object of names and values`)
	}
	for _, m := range members(object) {
		if !httpguts.ValidHeaderFieldName(m.name) { // not quoted: it may be a whole header, pasted with its value
			e.complain(m.value, "a header's name has a space, a colon or another character that names cannot have")
		}
		value := strings.TrimSpace(e.text(m.value, "the header "+m.name))
		if !httpguts.ValidHeaderFieldValue(value) || strings.Contains(value, "\u00a0") {
			e.complain(m.value, "the header %s holds a line break, a no-break space or a control character", m.name)
		}
		if m.value.Type != gjson.Null {
			headers = append(headers, parse.Field{Name: m.name, Value: value})
		}
	}
	return headers
}

// text reads a value and fills in its variables. A number counts as it is written.
func (e *entry) text(value gjson.Result, what string) string {
	switch value.Type {
	case gjson.Null:
		return ""
	case gjson.JSON:
		e.complain(value, "%s must be a string", what)
		return ""
	case gjson.String:
		text, err := expand(value.Str, e.app, e.path, func(value string) { e.filledIn = append(e.filledIn, value) })
		if err != nil {
			e.complain(value, "%s %v", what, err)
		}
		return text
	}
	return value.Raw
}
