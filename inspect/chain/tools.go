package chain

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Tools is the tool list, as far as its pages have arrived.
type Tools struct {
	List     []Tool
	Rejected []Tool // left out for a bad x-mcp-header, as 2026-07-28 demands
	Paging
}

// Tool is one entry of tools/list.
type Tool struct {
	Name        string
	Description string
	JSON        string // the whole entry
	Schema      string // inputSchema
	HasHint     bool   // readOnlyHint is stated
	ReadOnly    bool
	Destructive bool     // stated, and not read-only
	Schemes     []string // the types in securitySchemes, such as oauth2 and noauth
	Scopes      []string
	Mirrors     []parse.Mirror
	Invalid     error
}

// NeedsArguments reports whether the tool's schema requires any.
func (t Tool) NeedsArguments() bool { return gjson.Get(t.Schema, "required.0").Exists() }

// Find returns the named tool. A nil list has none.
func (t *Tools) Find(name string) (Tool, bool) {
	if t != nil {
		if i := slices.IndexFunc(t.List, func(tool Tool) bool { return tool.Name == name }); i >= 0 {
			return t.List[i], true
		}
	}
	return Tool{}, false
}

// Coverage says whether a token is enough for a tool, as far as the tool declares.
type Coverage string

// Coverages, worded to be shown.
const (
	Covered    Coverage = "covered"
	Uncovered  Coverage = "needs step-up"
	NeedsLogin Coverage = "needs login"
	Open       Coverage = "public"
	Undeclared Coverage = "undeclared"
)

// CoveredBy compares the tool's declared scopes with a token, which may be nil.
func (t Tool) CoveredBy(token *trace.Token) Coverage {
	switch {
	case slices.Contains(t.Schemes, "noauth"):
		return Open
	case len(t.Schemes) == 0:
		return Undeclared
	case token == nil:
		return NeedsLogin
	case token.Source == trace.FromUser && len(token.Granted) == 0:
		return Undeclared
	case len(Without(t.Scopes, token.Granted)) > 0:
		return Uncovered
	}
	return Covered
}

// ReadTools reads one reply to tools/list. It returns nil unless that is a result.
func ReadTools(x *Exchange) *Tools {
	if x.Call == nil || x.Call.Ending != trace.CallOK {
		return nil
	}
	return new(Tools).withPage(x, false)
}

// withPage returns the list with one more page. A request without a cursor starts it afresh.
func (t *Tools) withPage(x *Exchange, modern bool) *Tools {
	next := &Tools{}
	if t != nil && gjson.Get(x.RPC.Params, "cursor").Exists() {
		*next = *t
	}
	var cursor gjson.Result
	for key, value := range gjson.Parse(x.Call.Reply.Result).ForEach {
		if key.Str == "nextCursor" {
			cursor = value
		} else if key.Str == "tools" && value.IsArray() {
			for _, entry := range value.ForEach {
				next.add(readTool(entry), modern)
			}
		}
	}
	next.Paging = next.turn(cursor, modern)
	return next
}

func (t *Tools) add(tool Tool, modern bool) {
	if modern && tool.Invalid != nil {
		t.Rejected = append(t.Rejected, tool)
	} else {
		t.List = append(t.List, tool)
	}
}

func readTool(entry gjson.Result) Tool {
	tool := Tool{JSON: entry.Raw}
	var schemes gjson.Result
	for key, value := range entry.ForEach {
		switch key.Str {
		case "name":
			tool.Name = value.String()
		case "description":
			tool.Description = value.Str
		case "inputSchema":
			tool.Schema = value.Raw
		case "annotations":
			hint := value.Get("readOnlyHint")
			tool.HasHint, tool.ReadOnly = hint.Exists(), hint.Type == gjson.True
			tool.Destructive = !tool.ReadOnly && value.Get("destructiveHint").Bool()
		case "securitySchemes":
			schemes = value
		case "_meta":
			if !schemes.Exists() {
				schemes = value.Get("securitySchemes")
			}
		}
	}
	for _, scheme := range schemes.Array() {
		tool.Schemes = append(tool.Schemes, strings.ToLower(scheme.Get("type").Str))
		tool.Scopes = append(tool.Scopes, parse.Strings(scheme.Get("scopes"))...)
	}
	tool.Mirrors, tool.Invalid = parse.Mirrors(tool.Schema)
	return tool
}
