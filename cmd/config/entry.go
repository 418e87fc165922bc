package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"mcpwalk/inspect/parse"
)

// entry reads one server and remembers the first problem.
type entry struct {
	file
	app      string
	bridge   *bridge // if the entry runs mcp-remote
	problem  string
	remarks  []string
	filledIn []string // the values of its variables so far
}

func (e *entry) complain(at gjson.Result, format string, args ...any) {
	if e.problem == "" {
		e.problem = e.at(at) + fmt.Sprintf(format, args...)
	}
}

func (f file) server(value gjson.Result, app string) Server {
	e := entry{file: f, app: app}
	s := Server{File: f.path, App: app}
	usable, url := s, first(value, "httpUrl", "serverUrl", "url")
	b, isBridge := bridgeOf(value)
	if isBridge && url.Str == "" {
		url = e.readBridge(b, &usable)
	} else if reason := otherTransport(value, url.Str, app); reason != "" {
		s.NotApplicable = reason
		return s
	}
	if url.Str == "" && isBridge {
		e.complain(value, "mcp-remote is given no URL")
	} else if url.Str == "" {
		e.complain(value, `the entry needs a "url" or a "command", as a string`)
	}
	e.filledIn = nil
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
	if e.bridge == nil {
		e.settings(value, &usable)
	}
	if sentBytes(usable) > maxSent {
		e.complain(value, "its URL and headers are over the limit of %d MiB", maxSent>>20)
	}
	usable.Remarks = e.remarks
	if e.problem != "" {
		s.URL, s.NotApplicable = url.Str, e.problem
		return s
	}
	return usable
}

func sentBytes(s Server) int {
	size := len(s.URL)
	for _, header := range s.Headers {
		size += len(header.Name) + len(header.Value)
	}
	return size
}

const headersFromCommand = "its headers come from a command, which mcpwalk does not run; give the URL and -H instead"

func (e *entry) settings(value gjson.Result, s *Server) {
	if e.app == codex {
		s.Headers = e.codexHeaders(value)
	} else {
		s.Headers = e.headers(get(value, "headers"))
	}
	if helper := get(value, "headersHelper"); helper.Str != "" {
		e.complain(helper, headersFromCommand)
	}
	e.login(value, s)
	if e.app == Kept {
		e.keptSettings(value, s)
	}
}

// keptSettings is only for mcpwalk's own file: a project's file must not choose flags such as --insecure.
func (e *entry) keptSettings(value gjson.Result, s *Server) {
	var kept keptEntry
	isUnkeepable := func(flag string) bool { return !IsKeepable(flag) }
	if json.Unmarshal([]byte(value.Raw), &kept) != nil || slices.ContainsFunc(kept.Flags, isUnkeepable) {
		e.complain(value, "its flags or calls are not as mcpwalk keeps them")
	}
	s.Flags, s.Calls, s.written = kept.Flags, kept.Calls, &kept
	for _, flag := range s.Flags {
		if id, ok := strings.CutPrefix(flag, "--client-id="); ok {
			s.ClientID = id // The id is the entry's own, so Confine leaves it.
		}
	}
}

func otherTransport(value gjson.Result, url, app string) string {
	kind := get(value, "type").Str
	switch scheme, _, _ := strings.Cut(url, "://"); {
	case kind == "stdio" || url == "" && (get(value, "command").Exists() || app == zed): // Zed's others come from extensions.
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
		if e.hasTooMany(headers, object) {
			break
		}
		e.header(m.value, m.name, "") // The name comes first, since a problem with the value would quote it.
		header := e.header(m.value, m.name, e.text(m.value, "the header "+m.name))
		if m.value.Type != gjson.Null {
			headers = append(headers, header)
		}
	}
	return headers
}

// hasTooMany reports whether there is no room for another header, and complains if so.
func (e *entry) hasTooMany(headers parse.Fields, at gjson.Result) bool {
	if len(headers) < maxHeaders {
		return false
	}
	e.complain(at, "it is over the limit of %d headers", maxHeaders)
	return true
}

func (e *entry) header(at gjson.Result, name, value string) parse.Field {
	if !httpguts.ValidHeaderFieldName(name) { // not quoted: it may be a whole header, pasted with its value
		e.complain(at, "a header's name has a space, a colon or another character that names cannot have")
	}
	value = strings.TrimSpace(value)
	if !httpguts.ValidHeaderFieldValue(value) || strings.Contains(value, "\u00a0") {
		e.complain(at, "the header %s holds a line break, a no-break space or a control character", name)
	}
	return parse.Field{Name: name, Value: value}
}

func (e *entry) included(at gjson.Result, path string) string {
	text, err := e.fillIn(func() (string, error) { return readIncluded(e.path, path) })
	if err != nil {
		e.complain(at, "it %v", err)
	}
	return text
}

func (e *entry) fill(text string) (string, error) {
	if e.bridge != nil {
		return e.fillBridge(text)
	}
	return e.expand(text, e.app)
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
		text, err := e.fill(value.Str)
		if err != nil {
			e.complain(value, "%s %v", what, err)
		}
		return text
	}
	return value.Raw
}
