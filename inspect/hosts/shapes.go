package hosts

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// Shapes are what a host demands of each JSON reply. A nil Shape takes any object.
type Shapes struct{ Resource, Server, OpenID, Client, Token, Initialize, Tools, Result Shape }

// Shape lists the members that a host checks.
type Shape []member

type member struct {
	path                []string // * stands for each element or value
	kind                string
	required, takesNull bool
}

// shape reads entries such as "tools.*.name,title:string". A kind that ends in ! is required, and one that ends in ? may be null.
func shape(entries string) (s Shape) {
	for entry := range strings.FieldsSeq(entries) {
		paths, kind, _ := strings.Cut(entry, ":")
		parent := paths[:strings.LastIndex(paths, ".")+1]
		for name := range strings.SplitSeq(paths[len(parent):], ",") {
			s = append(s, member{strings.Split(parent+name, "."), strings.TrimRight(kind, "!?"), strings.HasSuffix(kind, "!"), strings.HasSuffix(kind, "?")})
		}
	}
	return s
}

// nullable is a shape in which every optional member may be null.
func nullable(entries string) Shape {
	s := shape(entries)
	for i := range s {
		s[i].takesNull = !s[i].required
	}
	return s
}

// flaw says what is wrong with the first member that does not fit, or nothing.
func (s Shape) flaw(document gjson.Result) string {
	for _, m := range s {
		if problem := m.flaw(document, m.path); problem != "" {
			return strings.ReplaceAll(strings.Join(m.path, "."), ".*", "[]") + " " + problem
		}
	}
	return ""
}

func (m member) flaw(value gjson.Result, rest []string) string {
	switch {
	case len(rest) == 0:
		return m.judge(value)
	case value.Type != gjson.JSON:
		return "" // The parent has an entry of its own.
	case rest[0] != "*":
		return m.flaw(value.Get(rest[0]), rest[1:])
	}
	for _, element := range value.ForEach {
		if problem := m.flaw(element, rest[1:]); problem != "" {
			return problem
		}
	}
	return ""
}

func (m member) judge(value gjson.Result) string {
	switch {
	case !value.Exists() && m.required:
		return "is missing"
	case !value.Exists(), value.Type == gjson.Null && m.takesNull, fits(value, m.kind):
		return ""
	case value.Type == gjson.Null:
		return "is null"
	case value.Raw == `""`, m.kind == "filled":
		return "is empty"
	}
	return fmt.Sprintf("is %s, not %s", describe(value), kindName(m.kind))
}

func fits(value gjson.Result, kind string) bool {
	isText := value.Type == gjson.String
	number, err := strconv.ParseFloat(strings.Trim(value.Raw, `"`), 64)
	switch kind {
	case "any":
		return true
	case "filled":
		return !value.IsArray() || len(value.Array()) > 0
	case "string":
		return isText
	case "url":
		return isText && parse.URL(value.Str).Scheme != ""
	case "url-or-empty":
		return isText && (value.Str == "" || fits(value, "url"))
	case "strings", "urls":
		misfits := func(element gjson.Result) bool { return !fits(element, strings.TrimSuffix(kind, "s")) }
		return value.IsArray() && !slices.ContainsFunc(value.Array(), misfits)
	case "list":
		return value.IsArray()
	case "object":
		return value.IsObject()
	case "boolean":
		return value.IsBool()
	case "boolean-or-text":
		return value.IsBool() || slices.Contains([]string{"true", "false", "0", "1"}, strings.ToLower(value.String()))
	case "number":
		return value.Type == gjson.Number
	case "integer":
		return value.Type == gjson.Number && !strings.ContainsAny(value.Raw, ".eE")
	case "number-or-text":
		return err == nil
	case "integer-or-text":
		return err == nil && number == float64(int64(number))
	}
	return isText && slices.ContainsFunc(strings.Split(kind[1:], "|"), func(word string) bool { return strings.EqualFold(word, value.Str) })
}

func describe(value gjson.Result) string {
	switch {
	case value.IsArray():
		return "a list"
	case value.IsObject():
		return "an object"
	}
	return value.Raw[:min(len(value.Raw), 40)]
}

func kindName(kind string) string {
	if words, isChoice := strings.CutPrefix(kind, "="); isChoice {
		return strings.ReplaceAll(words, "|", " or ")
	}
	kind, _, _ = strings.Cut(kind, "-or-")
	switch kind {
	case "strings", "urls":
		return "a list of " + strings.Replace(kind, "url", "URL", 1)
	case "integer", "object":
		return "an " + kind
	}
	return "a " + strings.Replace(kind, "url", "URL", 1)
}
