package tui

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// offer is a tool, a resource, a template or a prompt. One that is gone, or a list that is missing, has neither tool nor entry.
type offer struct {
	kind   chain.ListKind // empty for a tool
	key    string
	tool   *chain.Tool
	entry  *chain.Entry
	change chain.ListChange
	words  string // what a filter looks at, in lower case
}

func (o offer) noun() string { return either(o.kind == "", "tool", o.kind.Noun()) }

// isMissingList reports whether the offer stands for a list that the server has declared and not given.
func (o offer) isMissingList() bool {
	return o.key == string(o.kind) && o.entry == nil && o.tool == nil
}

// isAskedBy reports whether a request uses the offer.
func (o offer) isAskedBy(r Request) bool {
	switch {
	case o.isMissingList():
		return r.Method == o.key
	case o.kind == "":
		return r.Tool == o.key
	case o.kind == chain.Prompts:
		return r.Method == promptsGet && gjson.Get(r.Params, "name").Str == o.key
	case o.kind == chain.Templates:
		return r.Method == resourcesRead && parse.MatchesTemplate(o.key, gjson.Get(r.Params, "uri").Str)
	}
	return r.Method == resourcesRead && gjson.Get(r.Params, "uri").Str == o.key
}

var listKinds = [...]chain.ListKind{chain.Resources, chain.Templates, chain.Prompts}

// catalogue is all that a server offers, with what has changed since the lists before.
type catalogue struct {
	offers  []offer
	title   string
	changes int

	from catalogueSources
}

type catalogueSources struct {
	session  *chain.Session
	tools    *chain.Tools
	earlier  *chain.Tools // It moves on when the attempt ends, which is after its list has come.
	listings [len(listKinds)]*chain.Listing
	refused  [len(listKinds)]bool
}

// updateCatalogue does nothing unless a list is new.
func (s *snapshot) updateCatalogue() {
	from := catalogueSources{session: s.Session, tools: s.Tools, earlier: s.earlierTools()}
	for i, kind := range listKinds {
		from.listings[i], _ = s.Listed(kind)
		from.refused[i] = from.listings[i] == nil && s.wasRefused(kind)
	}
	if s.catalogue.from == from {
		return
	}
	c := &catalogue{from: from, title: text.Count(len(s.tools()), "tool")}
	changes := s.Tools.ChangesSince(from.earlier)
	for i, tool := range s.tools() {
		c.add(offer{key: tool.Name, tool: &s.Tools.List[i], change: changes[tool.Name]}, tool.Description, strings.Join(tool.Scopes, " "))
	}
	c.addRemoved("", changes)
	counts := map[chain.ListKind]int{}
	for k, kind := range listKinds {
		latest, earlier := s.Listed(kind)
		if from.refused[k] {
			c.add(offer{kind: kind, key: string(kind)})
		}
		changes := latest.ChangesSince(earlier)
		for i, entry := range orZero(latest).Entries {
			c.add(offer{kind: kind, key: entry.Key, entry: &latest.Entries[i], change: changes[entry.Key]}, entry.Name, entry.Description)
		}
		c.addRemoved(kind, changes)
		counts[kind] = len(orZero(latest).Entries)
	}
	resources, prompts := counts[chain.Resources]+counts[chain.Templates], counts[chain.Prompts]
	c.title += when(resources > 0, ", "+text.Count(resources, "resource")) + when(prompts > 0, ", "+text.Count(prompts, "prompt"))
	s.catalogue = c
}

func (c *catalogue) add(o offer, about ...string) {
	o.words = strings.ToLower(strings.Join(append(about, o.key, when(o.kind != "", o.noun()), string(o.change)), "\n"))
	c.offers = append(c.offers, o)
	c.changes += when(o.change != "", 1)
}

func (c *catalogue) addRemoved(kind chain.ListKind, changes map[string]chain.ListChange) {
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if changes[key] == chain.Removed {
			c.add(offer{kind: kind, key: key, change: chain.Removed})
		}
	}
}

// wasRefused reports whether a list was asked for in vain. A server need not have the method for templates.
func (s *snapshot) wasRefused(kind chain.ListKind) bool {
	return slices.ContainsFunc(s.Attempts, func(a *chain.Attempt) bool {
		call := orZero(a.Call)
		return a.Step == trace.StepUpkeep && a.Outcome == trace.Skipped && call.Method == string(kind) && !call.FailedWith(parse.CodeMethodNotFound)
	})
}

// earlierTools is the whole list before the latest one, or nil.
func (s *snapshot) earlierTools() *chain.Tools {
	lists := 0
	for _, a := range slices.Backward(s.Attempts) {
		if a.Step != trace.StepTools || a.Login != "" || a.Outcome != trace.Passed {
			continue
		}
		lists++
		if lists == 2 {
			return a.ListedTools()
		}
	}
	return nil
}
