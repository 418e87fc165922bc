// Package parse reads what servers send. Each parser returns what it could
// read and the problems beside it, because a debugger must show a malformed reply.
package parse

import (
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Challenge is one authentication challenge (RFC 9110 §11.3).
type Challenge struct {
	Scheme  string
	Token68 string
	Params  Fields
}

// Challenges reads one WWW-Authenticate value, which may hold several challenges.
func Challenges(header string) (found []Challenge, problems []string) {
	rest := strings.TrimSpace(header)
	if len(rest) > 1 && rest[0] == '\'' && rest[len(rest)-1] == '\'' {
		rest = rest[1 : len(rest)-1] // a well-known example for _meta has these quotes
	}
	afterScheme := false
	for {
		trimmed := strings.TrimLeft(rest, " \t,")
		separated := strings.Contains(rest[:len(rest)-len(trimmed)], ",")
		rest = trimmed
		if rest == "" {
			return found, problems
		}
		if word, after, ok := cutToken68(rest); ok && afterScheme && !separated {
			found[len(found)-1].Token68, rest, afterScheme = word, after, false
			continue
		}
		name, after := cutToken(rest)
		if name == "" {
			return found, append(problems, fmt.Sprintf("unreadable from %.40q on", rest))
		}
		after, isParam := strings.CutPrefix(strings.TrimLeft(after, " \t"), "=")
		if !isParam {
			found = append(found, Challenge{Scheme: name})
			rest, afterScheme = after, true
			continue
		}
		if len(found) == 0 {
			found = []Challenge{{}}
			problems = append(problems, "no scheme before the parameters")
		} else if !separated && !afterScheme {
			problems = append(problems, "no comma before "+name)
		}
		value, after, problem := cutValue(strings.TrimLeft(after, " \t"))
		rest, afterScheme = after, false
		if problem != "" {
			problems = append(problems, name+" "+problem)
		}
		last := &found[len(found)-1]
		if last.Params.Has(name) {
			problems = append(problems, name+" is repeated")
		}
		last.Params = append(last.Params, Field{name, value})
		if len(last.Params)+len(found) > maxChallengeParts {
			return found, append(problems, "too many parameters")
		}
	}
}

const maxChallengeParts = 1000

func cutToken(s string) (token, rest string) {
	rest = strings.TrimLeftFunc(s, httpguts.IsTokenRune)
	return s[:len(s)-len(rest)], rest
}

// cutToken68 matches only when nothing else stands before the next comma.
func cutToken68(s string) (word, rest string, ok bool) {
	body := strings.TrimLeftFunc(s, func(r rune) bool { return r == '/' || httpguts.IsTokenRune(r) })
	rest = strings.TrimLeft(body, "=")
	next := strings.TrimLeft(rest, " \t")
	return s[:len(s)-len(rest)], rest, len(body) < len(s) && (next == "" || next[0] == ',')
}

func cutValue(s string) (value, rest, problem string) {
	if !strings.HasPrefix(s, `"`) {
		end := strings.IndexAny(s+",", ", \t")
		value, rest = s[:end], s[end:]
		if _, odd := cutToken(value); odd != "" {
			problem = "needs double quotes"
		}
		return strings.Trim(value, "'"), rest, problem
	}
	var text strings.Builder
	for i := 1; i < len(s); i++ {
		if s[i] == '"' {
			return text.String(), s[i+1:], ""
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		text.WriteByte(s[i])
	}
	return text.String(), "", "has no closing quote"
}
