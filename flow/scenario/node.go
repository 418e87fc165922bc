package scenario

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
)

const (
	maxProblems = 20
	maxValues   = 200_000 // with aliases written out
	maxDepth    = 100
)

// reader turns YAML nodes into values. It goes on after a problem, so that one run reports them all.
type reader struct {
	env      func(string) string
	problems []Problem
	secrets  []string
	logins   []string // so far
	saved    []string // the names so far
}

// entry is a key and its value. The zero entry stands for a key that is absent.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

func (e entry) given() bool { return e.value != nil }

func (r *reader) fail(e entry, format string, args ...any) {
	if len(r.problems) < maxProblems {
		r.problems = append(r.problems, Problem{e.line, e.key, fmt.Sprintf(format, args...)})
	}
}

// fits reports whether a document stays small with its aliases written out. One that contains itself does not.
func fits(n *yaml.Node, depth int, room *int) bool {
	n = resolve(n)
	*room -= 1 + len(n.Value)/64
	return *room > 0 && depth < maxDepth && !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !fits(child, depth+1, room) })
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// entries lists a mapping in the file's order, and then what << merges into it.
func (r *reader) entries(of entry) (list []entry) {
	if !of.given() || of.value.ShortTag() == "!!null" {
		return nil
	}
	if of.value.Kind != yaml.MappingNode {
		r.fail(of, "needs keys with values, each written as key: value")
		return nil
	}
	var merged []entry
	seen := map[string]bool{}
	for pair := range slices.Chunk(of.value.Content, 2) {
		key := resolve(pair[0])
		switch e := (entry{key.Value, pair[0].Line, resolve(pair[1])}); {
		case key.Kind != yaml.ScalarNode:
			r.fail(entry{key: of.key, line: e.line}, "has a key that is not text")
		case key.ShortTag() == "!!merge":
			merged = append(merged, r.entries(e)...)
		case strings.Contains(e.key, "\u00a0"):
			r.fail(e, "has a no-break space, which YAML does not take for a space")
		case strings.Contains(e.key, ":") && key.Style == 0 && e.value.ShortTag() == "!!null" && e.value.Value == "":
			r.fail(e, "needs a space after its colon")
		case seen[e.key]:
			r.fail(e, "is given twice; a new step begins with a dash")
		default:
			seen[e.key] = true
			list = append(list, e)
		}
	}
	return append(list, slices.DeleteFunc(merged, func(e entry) bool { return seen[e.key] })...)
}

// known indexes entries by key, and refuses any other key: a misspelt expectation must not pass unnoticed.
func (r *reader) known(entries []entry, keys ...string) map[string]entry {
	byKey := map[string]entry{}
	for _, e := range entries {
		byKey[e.key] = e
		if !slices.Contains(keys, e.key) {
			r.fail(e, "is not a key here; the keys are %s", strings.Join(keys, ", "))
		}
	}
	return byKey
}

func (r *reader) text(e entry) string {
	switch {
	case !e.given():
		return ""
	case e.value.Kind != yaml.ScalarNode:
		r.fail(e, "needs text; put it in quotes if it begins with [ or {")
	case e.value.Value == "" && e.value.Style == 0:
		r.fail(e, "has no value")
	}
	return e.value.Value
}

// word is text that cannot be empty.
func (r *reader) word(e entry) string {
	before := len(r.problems)
	text := strings.TrimSpace(r.text(e))
	if text == "" && e.given() && len(r.problems) == before {
		r.fail(e, "is empty")
	}
	return text
}

func (r *reader) items(e entry) (items []entry) {
	for _, item := range e.value.Content {
		items = append(items, entry{e.key, item.Line, resolve(item)})
	}
	return items
}

func (r *reader) fields(of entry, read func(entry) string) (fields parse.Fields) {
	for _, e := range r.entries(of) {
		fields = append(fields, parse.Field{Name: e.key, Value: read(e)})
	}
	return fields
}

// json keeps a number as it was written. What JSON would not call one, such as 007 or a date, is text.
func (r *reader) json(e entry, read func(entry) string) string {
	var parts []string
	switch n, tag := e.value, e.value.ShortTag(); {
	case n.Kind == yaml.MappingNode:
		for _, member := range r.entries(e) {
			parts = append(parts, wire.Encode(member.key)+":"+r.json(member, read))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case n.Kind == yaml.SequenceNode:
		for _, item := range r.items(e) {
			parts = append(parts, r.json(item, read))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case tag == "!!null":
		return "null"
	case (tag == "!!int" || tag == "!!float" || tag == "!!bool") && json.Valid([]byte(strings.ToLower(n.Value))):
		return strings.ToLower(n.Value)
	}
	return wire.Encode(read(e))
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{\w+\}`) })

// expanded is text with each ${NAME} taken from the environment. Those values count
// as secrets, unless they are a bare origin. So does a value whose key says that it is one.
func (r *reader) expanded(e entry) string {
	text := variable().ReplaceAllStringFunc(r.referring(e), func(written string) string {
		if strings.HasPrefix(written, "$$") {
			return written[1:]
		}
		value := strings.TrimSpace(r.env(written[2 : len(written)-1]))
		if value == "" {
			r.fail(e, "%s is not set in the environment", written)
		} else if u := parse.URL(value); u.Host == "" || u.RequestURI() != "/" {
			r.secrets = append(r.secrets, value)
		}
		return value
	})
	if slices.ContainsFunc([]string{"token", "secret", "password", "key"}, func(end string) bool { return strings.HasSuffix(strings.ToLower(e.key), end) }) {
		r.secrets = append(r.secrets, text)
	}
	return text
}
