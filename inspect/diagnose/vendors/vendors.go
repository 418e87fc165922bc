// Package vendors is the data on particular products: how each words an error, and how a fault is mended in each.
package vendors

import (
	"maps"
	"slices"
	"strings"
)

// Stack is a provider, framework or proxy.
type Stack string

// Common stands for a standard's words, or those of many stacks.
const Common Stack = ""

// Phrases are the ways to say one thing, by who says it so.
type Phrases map[Stack][]string

// In reports whether the text holds any of the phrases.
func (p Phrases) In(text string) bool {
	return p.Any(func(phrase string) bool { return strings.Contains(text, phrase) })
}

// Any reports whether any of the phrases matches.
func (p Phrases) Any(matches func(string) bool) bool {
	for _, phrases := range p {
		if slices.ContainsFunc(phrases, matches) {
			return true
		}
	}
	return false
}

// Remove returns the text without the phrases, none of which may be part of another.
func (p Phrases) Remove(text string) string {
	for _, phrases := range p {
		for _, phrase := range phrases {
			text = strings.ReplaceAll(text, phrase, "")
		}
	}
	return text
}

// ContainsAny reports whether the text holds any of the phrases.
func ContainsAny(text string, phrases ...string) bool { return Phrases{Common: phrases}.In(text) }

// Hints say how one fix is made in each stack. An empty hint only names the stack as an example.
type Hints map[Stack]string

// For keeps the hints for the stacks.
func (h Hints) For(stacks []Stack) Hints {
	kept := maps.Clone(h)
	maps.DeleteFunc(kept, func(stack Stack, _ string) bool { return !slices.Contains(stacks, stack) })
	return kept
}

// Into puts the hints in a fix, in the place of {hints}.
func (h Hints) Into(fix string) string {
	if len(h) == 0 {
		return strings.Replace(fix, " {hints}", "", 1)
	}
	var hints []string
	for stack, hint := range h {
		hints = append(hints, strings.TrimSuffix(string(stack)+": "+hint, ": "))
	}
	slices.Sort(hints)
	return strings.Replace(fix, "{hints}", "("+strings.Join(hints, "; ")+")", 1)
}
