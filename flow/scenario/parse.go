// Package scenario reads and runs a file of logins, calls and owner's actions, each call with its expected outcome.
package scenario

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/survey"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// MaxSize is that of the largest file that is read.
const MaxSize = 1 << 20

// Scenario is a file that has been found valid.
type Scenario struct {
	Name    string
	URL     string
	URLLine int

	steps   []step
	secrets []string
}

type step struct {
	line int
	task
}

type Problem struct {
	Line      int
	Key, What string
}

func (p Problem) Error() string { return fmt.Sprintf("line %d: %.60s: %s", p.Line, p.Key, p.What) }

// Parse validates a whole scenario. The error has a line for each Problem. Env looks up ${NAME}.
func Parse(text string, env func(string) string) (*Scenario, error) {
	root, err := decode(text)
	if err != nil {
		return nil, err
	}
	r := &reader{env: env}
	top := r.known(r.entries(entry{"the scenario", root.Line, root}), "name", "url", "steps")
	s := &Scenario{Name: r.text(top["name"]), URL: r.word(top["url"]), URLLine: top["url"].line}
	if strings.Contains(s.URL, "${") {
		r.fail(top["url"], "takes no variable; give the URL on the command line instead")
	}
	steps := cmp.Or(top["steps"], entry{"steps", root.Line, &yaml.Node{}})
	if steps.value.Kind != yaml.SequenceNode {
		r.fail(steps, "needs a list, with a dash before each step")
	} else {
		for _, item := range r.items(steps) {
			s.steps = append(s.steps, step{item.line, r.step(item)})
		}
	}
	if len(r.problems) == 0 && len(callNames(s.steps)) == 0 {
		r.fail(steps, "has no call, so nothing would be tested")
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return a.Line - b.Line })
	for _, problem := range r.problems {
		err = errors.Join(err, problem)
	}
	if err != nil {
		return nil, err
	}
	s.secrets = r.secrets
	return s, nil
}

func decode(text string) (*yaml.Node, error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)
	}
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }) {
			return nil, fmt.Errorf("line %d: this is not UTF-8 text; save the file as UTF-8", i+1)
		}
	}
	var document, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty; mcpwalk demo scenario --print shows an example")
	}
	for err == nil {
		err = decoder.Decode(&next)
		if err == nil && next.Content[0].ShortTag() != "!!null" {
			return nil, fmt.Errorf("line %d: a second document begins; a file holds one scenario", next.Line)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, syntaxError(err, text)
	}
	if !fits(&document, 0, new(maxValues)) {
		return nil, fmt.Errorf("with its aliases written out it is over the limit of %d values, nested %d deep", maxValues, maxDepth)
	}
	return resolve(document.Content[0]), nil
}

func syntaxError(err error, text string) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(message, "exceeded max depth") {
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	if !strings.HasPrefix(message, "line ") && !strings.Contains(message, "anchor") {
		message = "line 1: " + message // the library names no line for the first
	}
	hint := cmp.Or(parse.PasteFault(text, "YAML"), `indent with spaces, and put quotes around text that has ": " in it`)
	return errors.New(message + "; " + hint)
}

func (r *reader) step(item entry) task {
	entries := r.entries(item)
	for _, e := range entries {
		switch e.key {
		case "login":
			return r.login(r.known(entries, e.key, "scopes", "token", "params"))
		case "call":
			return r.call(r.known(entries, e.key, "name", "as", "args", "expect", "status", "contains", "equals", "json", "save", "unlisted"))
		case "request":
			return r.call(r.known(entries, e.key, "name", "as", "params", "expect", "status", "contains", "equals", "json", "save"))
		case "refresh":
			keys := r.known(entries, e.key, "expect")
			return refresh{r.loginName(e), r.outcome(keys["expect"], trace.CallOK, trace.CallFailed) == trace.CallFailed}
		case "http":
			return r.action(r.known(entries, e.key, "headers", "json", "body", "status"))
		case "pause":
			r.known(entries, e.key)
			return pause(r.word(e))
		case "wait":
			r.known(entries, e.key)
			d, err := time.ParseDuration(strings.ReplaceAll(r.text(e), " ", ""))
			if err != nil || d <= 0 {
				r.fail(e, "needs a duration with its unit, such as 30s or 5m")
			}
			return wait(d)
		}
	}
	if len(entries) > 0 {
		item = entries[0]
	}
	r.fail(item, "a step needs one of login, call, request, refresh, http, pause or wait")
	return nil
}

func (r *reader) login(keys map[string]entry) task {
	who := survey.Identity{Name: r.word(keys["login"]), Token: r.expanded(keys["token"]), Params: r.fields(keys["params"], r.text)}
	if who.Name == survey.Anonymous {
		r.fail(keys["login"], "%s is the name for calls without a token", survey.Anonymous)
	}
	if scopes := keys["scopes"]; scopes.given() {
		items := []entry{scopes}
		if scopes.value.Kind == yaml.SequenceNode {
			items = r.items(scopes)
		}
		who.Scopes = &[]string{}
		for _, item := range items {
			*who.Scopes = append(*who.Scopes, access.Scopes(r.text(item))...)
		}
	}
	if reference().MatchString(who.Token) {
		r.fail(keys["token"], "takes no saved value")
	}
	if token := keys["token"]; token.given() && (r.word(token) == "" || keys["scopes"].given() || keys["params"].given()) {
		r.fail(token, "stands in place of logging in, so it needs a value and no scopes or params")
	}
	r.logins = append(r.logins, who.Name)
	return login(who)
}

func (r *reader) loginName(e entry) string {
	name := r.word(e)
	if name != "" && !slices.Contains(r.logins, name) && (name != survey.Anonymous || e.key != "as") {
		r.fail(e, "no earlier step has logged in as %.60q; the logins so far are %.60q", name, r.logins[:min(len(r.logins), 10)])
	}
	return name
}

func (r *reader) call(keys map[string]entry) task {
	subject, given := cmp.Or(keys["call"], keys["request"]), cmp.Or(keys["args"], keys["params"])
	name, values := r.word(subject), ""
	if len(r.entries(given)) > 0 {
		values = r.json(given, r.referring)
	}
	c := call{name: cmp.Or(r.text(keys["name"]), strings.TrimSpace(name+" "+values)), request: mcp.ToolCall(name, values)}
	if subject.key == "request" {
		c.request = mcp.Request{Method: name, Params: values}
	}
	if strings.HasPrefix(c.request.Method, "notifications/") {
		r.fail(subject, "is a notification, which has no answer to expect")
	}
	c.as = r.loginName(keys["as"])
	if c.as == "" && len(r.logins) > 0 {
		c.as = r.logins[len(r.logins)-1]
	}
	c.expect = expectation{
		Outcome: r.outcome(keys["expect"], trace.CallOK, trace.CallIsError, trace.CallNeedsScope, trace.CallUnauthorized, trace.CallRPCError, trace.CallFailed),
		Status:  r.status(keys["status"]), Contains: r.referring(keys["contains"]), Unlisted: r.yes(keys["unlisted"]),
		JSON: r.fields(keys["json"], func(e entry) string { return r.json(e, r.referring) }),
	}
	if keys["equals"].given() {
		c.expect.Equals = new(r.referring(keys["equals"]))
	}
	if !keys["expect"].given() {
		r.fail(entry{key: "expect", line: subject.line}, "is missing; every call states its outcome, such as expect: ok")
	}
	c.saves = r.saves(keys["save"])
	return c
}

func (r *reader) yes(e entry) (yes bool) {
	if e.given() && e.value.Decode(&yes) != nil {
		r.fail(e, "takes true or false")
	}
	return yes
}

// outcome also takes the protocol's own spellings, isError and insufficient_scope.
func (r *reader) outcome(e entry, outcomes ...trace.Ending) trace.Ending {
	bare, typed := strings.NewReplacer("-", "", "_", "", " ", "").Replace, r.word(e)
	var names []string
	for _, outcome := range outcomes {
		names = append(names, string(outcome))
		if strings.EqualFold(bare(typed), bare(string(outcome))) {
			return outcome
		}
	}
	if typed != "" {
		r.fail(e, "takes one of %s, not %.60q", strings.Join(names, ", "), typed)
	}
	return ""
}

func (r *reader) status(e entry) int {
	status, _ := strconv.Atoi(r.text(e)) // 0 is out of range too
	if e.given() && (status < 100 || status > 599) {
		r.fail(e, "needs an HTTP status, such as 200")
	}
	return status
}

func (r *reader) action(keys map[string]entry) task {
	line := keys["http"]
	words := append(strings.Fields(r.expanded(line)), "", "")
	request := wire.Request{Purpose: trace.ForAction, Method: strings.ToUpper(words[0]), URL: words[1], Body: r.expanded(keys["body"])}
	switch isPath := strings.HasPrefix(request.URL, "/") && !strings.HasPrefix(request.URL, "//"); {
	case !slices.Contains(strings.Fields("GET HEAD POST PUT PATCH DELETE"), request.Method) || request.URL == "" || words[2] != "":
		r.fail(line, "needs a method and a target, such as POST /owner/revoke")
	case !isPath && !parse.Secure(request.URL):
		r.fail(line, "the target must be a path on the MCP server's origin, or an https or loopback URL")
	}
	request.Headers = r.fields(keys["headers"], func(e entry) string {
		value := r.expanded(e)
		if !httpguts.ValidHeaderFieldName(e.key) || !httpguts.ValidHeaderFieldValue(value) {
			r.fail(e, "is not a valid header")
		}
		return value
	})
	if body := keys["json"]; body.given() {
		if keys["body"].given() {
			r.fail(body, "a request has either json or body")
		}
		request.Body, request.Headers = r.json(body, r.expanded), parse.Pairs("Content-Type", wire.JSON).With(request.Headers...)
	}
	return action{request, r.status(keys["status"]), keys["json"].given()}
}

// Example is the scenario that the demo runs.
//
//go:embed revocation.yaml
var Example string
