package config

import (
	"cmp"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

var bridgeName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[/\\:])mcp-remote(@[^/\\]*|\.cmd)?$`) })

// bridgeFlagsWithValues are those of mcp-remote 0.18 that take the next word.
const bridgeFlagsWithValues = `--header --header-file --header-command --header-command-timeout --static-oauth-client-info --static-oauth-client-metadata
	--resource --client-metadata-url --authorization-server --authorize-param --token-endpoint --host --bind-host --callback-path --auth-success-url
	--transport --protocol --ignore-tool --auth-timeout --connect-timeout --body-timeout --headers-timeout --ping-interval`

// bridge is an entry that runs mcp-remote, which stands for the HTTP server that it is given.
type bridge struct {
	words       []gjson.Result // after the program's name
	environment gjson.Result
}

// bridgeOf reads a command as any app writes it: one string, a program and args, an array, or Zed's earlier object.
func bridgeOf(value gjson.Result) (b bridge, ok bool) {
	command := get(value, "command")
	if command.IsObject() {
		value, command = command, get(command, "path")
	}
	words := slices.Concat(command.Array(), get(value, "args").Array())
	if len(words) == 1 {
		words = nil
		for word := range strings.FieldsSeq(command.Str) {
			words = append(words, gjson.Result{Type: gjson.String, Str: word, Index: command.Index})
		}
	}
	isBridge := func(word gjson.Result) bool {
		return bridgeName().MatchString(word.Str) && !strings.Contains(word.Str, "://")
	}
	start := slices.IndexFunc(words, isBridge)
	if start < 0 {
		return bridge{}, false
	}
	words = slices.DeleteFunc(words[start:], isBridge) // npx -p names it twice.
	return bridge{words, first(value, "env", "environment")}, true
}

// settings sorts the words into flags and the rest, which are the URL and the callback's port.
func (b bridge) settings() (flags []member, others []gjson.Result) {
	for i := 0; i < len(b.words); i++ {
		switch word := b.words[i]; {
		case slices.Contains(strings.Fields(bridgeFlagsWithValues), word.Str) && i+1 < len(b.words):
			i++
			flags = append(flags, member{word.Str, b.words[i]})
		case strings.HasPrefix(word.Str, "-"):
			name, _, _ := strings.Cut(strings.Fields(word.Str)[0], "=") // What follows may be a secret.
			flags = append(flags, member{name, gjson.Result{Index: word.Index}})
		default:
			others = append(others, word)
		}
	}
	return flags, others
}

// readBridge returns the word that is the URL, and applies the rest to the server.
func (e *entry) readBridge(b bridge, s *Server) (url gjson.Result) {
	e.bridge = &b
	flags, others := b.settings()
	host, path := "localhost", "/oauth/callback"
	for _, flag := range flags {
		switch flag.name {
		case "--host":
			host = strings.Trim(e.text(flag.value, flag.name), "[]")
		case "--callback-path":
			path = e.text(flag.value, flag.name)
		default:
			e.applyBridgeFlag(flag, s)
		}
	}
	if len(others) > 1 {
		s.RedirectURI = "http://" + net.JoinHostPort(host, e.port(others[1])) + path
	}
	if len(others) > 0 {
		url = others[0]
	}
	return url
}

func (e *entry) applyBridgeFlag(flag member, s *Server) {
	takesValue := slices.Contains(strings.Fields(bridgeFlagsWithValues), flag.name)
	if takesValue && !flag.value.Exists() {
		e.remark(flag, "is not used: mcp-remote wants its value as the next item of the list")
		return
	}
	switch flag.name {
	case "--header":
		e.bridgeHeader(flag.value, e.text(flag.value, "a header"), s)
	case "--header-file":
		for line := range strings.Lines(e.included(flag.value, e.text(flag.value, flag.name))) {
			line = strings.TrimSpace(line)
			if line != "" && !strings.HasPrefix(line, "#") {
				e.bridgeHeader(flag.value, e.text(textAt(flag.value, line), "a header"), s)
			}
		}
	case "--header-command":
		e.complain(flag.value, headersFromCommand)
	case "--static-oauth-client-info":
		client := e.bridgeObject(flag)
		s.ClientID = e.text(textAt(flag.value, get(client, "client_id").Str), "the client id")
		s.ClientSecret = e.text(textAt(flag.value, get(client, "client_secret").Str), "the client secret")
	case "--static-oauth-client-metadata":
		s.Scopes = strings.Fields(get(e.bridgeObject(flag), "scope").Str)
	case "--resource":
		s.Flags = append(s.Flags, "--resource="+cmp.Or(e.text(flag.value, flag.name), "none"))
	case "--disable-resource-parameter":
		s.Flags = append(s.Flags, "--resource=none")
	case "--client-credentials":
		s.Flags = append(s.Flags, "--grant=client-credentials")
	case "--client-metadata-url":
		s.Flags = append(s.Flags, "--client-metadata-url="+e.text(flag.value, flag.name))
	case "--authorization-server":
		s.Flags = append(s.Flags, "--issuer="+e.text(flag.value, flag.name))
	case "--authorize-param":
		s.Flags = append(s.Flags, "--param="+e.text(flag.value, flag.name))
	case "-y", "--yes", "--debug", "--silent", "--allow-http", "--enable-proxy", "--ignore-tool", "--auth-timeout": // None bears on the login.
	default:
		e.remark(flag, "is not used by mcpwalk")
	}
}

func (e *entry) bridgeHeader(at gjson.Result, line string, s *Server) {
	if e.hasTooMany(s.Headers, at) {
		return
	}
	name, value, ok := strings.Cut(line, ":")
	if !ok {
		e.complain(at, "a header of mcp-remote is not in the form Name:value")
	}
	s.Headers = s.Headers.With(e.header(at, name, value))
}

// bridgeObject reads a flag's JSON, or the file that follows an @.
func (e *entry) bridgeObject(flag member) gjson.Result {
	text := flag.value.Str
	if path, isFile := strings.CutPrefix(text, "@"); isFile {
		text = e.included(flag.value, e.text(textAt(flag.value, path), flag.name))
	}
	object, err := parse.Object(text)
	if err != nil {
		e.complain(flag.value, "%s needs a JSON object", flag.name)
	}
	return object
}

// textAt is a text that is reported at another value's line.
func textAt(at gjson.Result, text string) gjson.Result {
	return gjson.Result{Type: gjson.String, Str: text, Index: at.Index}
}

// fillBridge fills in the app's variables, and then mcp-remote's, which the entry's own environment may set.
func (e *entry) fillBridge(text string) (string, error) {
	host := entry{file: e.file, app: e.app}
	var unfilled error
	text = variable().ReplaceAllStringFunc(text, func(reference string) string {
		given := get(e.bridge.environment, strings.Trim(reference, "${}"))
		if !given.Exists() {
			return reference
		}
		value, err := e.fillIn(func() (string, error) { return host.fill(given.String()) })
		unfilled, e.filledIn = cmp.Or(unfilled, err), append(e.filledIn, value)
		return value
	})
	if e.app == gemini || e.app == opencode {
		var err error
		text, err = e.expand(text, e.app)
		unfilled = cmp.Or(unfilled, err)
	}
	text, err := e.expand(text, "")
	return text, cmp.Or(unfilled, err)
}
