package trace

import (
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

const longestName = len("registration_access_token")

// secretKind names the secret that a JSON member or a parameter holds, or returns "".
// A vague name counts only in a URL or a form.
func secretKind(name string) (kind string, vague bool) {
	plain := make([]byte, 0, longestName) // on the stack: a large result has millions of names
	for _, c := range []byte(name) {
		if c != '_' {
			plain = append(plain, c|0x20)
		}
	}
	switch string(plain) {
	case "accesstoken", "idtoken", "idtokenhint", "registrationaccesstoken", "clientassertion":
		return "token", false
	case "refreshtoken":
		return "refresh", false
	case "codeverifier":
		return "verifier", false
	case "clientsecret", "password", "apikey":
		return "secret", false
	case "code", "token", "key", "secret":
		return string(plain), true
	}
	return "", false
}

func maskMembers(text string, add adder) string {
	return replaceMembers(text, func(name, value string) string {
		kind, vague := secretKind(name)
		if kind == "" || vague {
			return ""
		}
		return add(kind, gjson.Parse(`"`+value+`"`).Str)
	})
}

// replaceMembers offers each "name": "value" pair, as it is written, and takes any answer but "" for the new value.
// It scans rather than parses, so that malformed JSON is covered too.
func replaceMembers(text string, change func(name, value string) string) string {
	return replaceAt(text, ":", func(colon int) stretch {
		start, nameEnd := colon+1, colon-1
		for start < len(text) && text[start] <= ' ' {
			start++
		}
		for nameEnd > 0 && text[nameEnd] <= ' ' {
			nameEnd--
		}
		if nameEnd < 0 || text[nameEnd] != '"' || start == len(text) || text[start] != '"' {
			return stretch{}
		}
		end := parse.StringEnd(text, start+1)
		return stretch{start + 1, end, change(nameBefore(text, nameEnd), text[start+1:end])}
	})
}

// maskParameters masks name=value pairs of a form, or of a URL anywhere in the text.
func maskParameters(text string, add adder) string {
	return replaceAt(text, "=", func(equals int) stretch {
		name := nameBefore(text, equals)
		kind, vague := secretKind(name)
		if before := equals - len(name) - 1; kind == "" || vague && before >= 0 && !strings.ContainsRune("?&#;", rune(text[before])) {
			return stretch{}
		}
		value := upTo(text[equals+1:], "&#\"'<>\\ \t\r\n")
		return stretch{equals + 1, equals + 1 + len(value), add(kind, parse.Unescape(value))}
	})
}

func maskUserinfo(text string, add adder) string {
	return replaceAt(text, "://", func(schemeEnd int) stretch {
		start := schemeEnd + len("://")
		authority := upTo(text[start:], "/?#\"' \t\r\n")
		colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
		if colon < 0 || at < colon {
			return stretch{}
		}
		return stretch{start + colon + 1, start + at, add("secret", parse.Unescape(authority[colon+1:at]))}
	})
}

// replaceAt asks find about each occurrence of the anchor, and replaces the stretch after it that has a mask.
func replaceAt(text, anchor string, find func(at int) stretch) string {
	var found []stretch
	for at := 0; ; {
		next := strings.Index(text[at:], anchor)
		if next < 0 {
			return replace(text, found)
		}
		s := find(at + next)
		if at += next + len(anchor); s.mask != "" {
			found, at = append(found, s), s.end
		}
	}
}

func upTo(text, stops string) string {
	if end := strings.IndexAny(text, stops); end >= 0 {
		return text[:end]
	}
	return text
}

// nameBefore returns the name that ends at end, or "" if it cannot be a secret's.
func nameBefore(text string, end int) string {
	start := end
	for start > 0 && isNameByte(text[start-1]) {
		if start--; end-start > longestName {
			return ""
		}
	}
	return text[start:end]
}

func isNameByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
