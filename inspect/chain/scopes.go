package chain

import (
	"slices"
	"strings"
	"unicode"
)

// reach is how much a scope's name says that it allows.
type reach int

const (
	unstated reach = iota
	reading
	writing
	everything
)

func reachOf(word string) reach {
	switch word {
	case "read", "readonly", "view", "list":
		return reading
	case "write", "readwrite", "edit", "create", "update", "delete":
		return writing
	case "admin", "manage", "all", "full", "*":
		return everything
	}
	return unstated
}

// readScope splits a name such as notes:read into what it is about and its reach. Files.Read.All only reads.
func readScope(scope string) (subject []string, least reach) {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '*' }
	for _, word := range strings.FieldsFunc(strings.ToLower(scope), isSeparator) {
		switch stated := reachOf(word); {
		case stated == unstated:
			subject = append(subject, word)
		case least == unstated || stated < least:
			least = stated
		}
	}
	return subject, least
}

// AccessScopes leaves out the scopes that are about the login itself and open no tool.
func AccessScopes(scopes []string) []string {
	return Without(scopes, []string{"openid", "profile", "email", "address", "phone", "offline_access"})
}

// mayImply reports whether a server could count one scope as a broader form of another.
// No server publishes its hierarchy, so the answer is yes unless the names rule it out.
func mayImply(held, needed string) bool {
	heldSubject, heldReach := readScope(held)
	neededSubject, neededReach := readScope(needed)
	switch {
	case heldReach == unstated, heldReach == everything:
		return true
	case heldReach < neededReach, heldReach == reading && neededReach == unstated:
		return false
	case len(heldSubject) == 0, len(neededSubject) == 0:
		return true
	}
	return slices.ContainsFunc(heldSubject, func(word string) bool { return slices.Contains(neededSubject, word) })
}

// MayBeCoveredBy reports whether a server could rightly run the tool for these scopes, given that a broader scope
// implies narrower ones. A tool that declares none is taken to need a scope to read or, unless it is read-only, to write.
func (t Tool) MayBeCoveredBy(granted []string) bool {
	held, needed := AccessScopes(granted), t.Scopes
	switch {
	case len(needed) > 0:
	case len(held) == 0:
		return true // the server may have no scopes, or give some by default
	case t.ReadOnly:
		needed = []string{"read"}
	default:
		needed = []string{"write"}
	}
	for _, scope := range Without(needed, granted) {
		if !slices.ContainsFunc(held, func(broader string) bool { return mayImply(broader, scope) }) {
			return false
		}
	}
	return true
}
