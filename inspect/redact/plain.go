package redact

import (
	"strings"

	"mcpwalk/inspect/parse"
)

// valueEnds are the characters at which a value without quotes stops.
const valueEnds = "&#\"'<>\\ \t\r\n"

// maskNamed masks the values in a plain text that a name or their place shows to be secret.
func (p *pass) maskNamed(text string) string {
	var found []match
	for at := 0; at < len(text); at++ {
		var m match
		switch c := text[at]; {
		case c == '=':
			m = p.findAssigned(text, at)
		case c == ':' && strings.HasPrefix(text[at:], "://"):
			m = p.findPassword(text, at)
		case c == ':':
			m = p.findLabelled(text, at)
		case c == 'B' && strings.HasPrefix(text[at:], "Bearer "):
			m = p.findBearer(text, at)
		default:
			continue
		}
		if m.mask != "" {
			found = append(found, m)
			at = m.end - 1
		}
	}
	return masked(text, found)
}

// findAssigned reads name=value in a URL, a form, a file of settings or a page's hidden field.
func (p *pass) findAssigned(text string, equals int) match {
	name, nameStart := nameBefore(text, equals)
	named := p.names.lookUp(name)
	inQuery := nameStart == 0 || strings.ContainsRune("?&#;", rune(text[nameStart-1]))
	if inQuery && !isQuoted(text, equals+1) && (named.kind != "" || name == "code") {
		value := upTo(text[equals+1:], valueEnds)
		return p.matchOf(hiding{parameterName(name), p.named}, text, equals+1, value, parse.Unescape(value))
	}
	if name == "value" {
		named = naming{kind: kindKey, vague: true}
	}
	if named.kind == "" {
		return match{}
	}
	start, value := valueAfter(text, equals+1)
	return p.matchOf(hiding{named, p.named}, text, start, value, value)
}

// findLabelled reads 'name': 'value', and a line that begins with name: value. Within a sentence, a colon is only punctuation.
func (p *pass) findLabelled(text string, colon int) match {
	name, nameStart := nameBefore(text, colon)
	named := p.names.lookUp(name)
	if named.kind == "" || nameStart > 0 && startsWithMask(text[nameStart-1:]) {
		return match{}
	}
	start, value := valueAfter(text, colon+1)
	if !isQuoted(text, start-1) {
		before := strings.TrimRight(text[:nameStart], " \t-*")
		startsLine := before == "" || strings.HasSuffix(before, "\n")
		endsLine := start+len(value) == len(text) || strings.ContainsRune("\r\n", rune(text[start+len(value)]))
		named.vague = named.vague || !startsLine || !endsLine
	}
	return p.matchOf(hiding{named, p.named}, text, start, value, value)
}

// findPassword reads the password in a URL's user information.
func (p *pass) findPassword(text string, schemeEnd int) match {
	start := schemeEnd + len("://")
	authority, _, _ := strings.Cut(text[start:], "/")
	if !strings.Contains(authority, "@") {
		return match{}
	}
	authority = upTo(authority, "?#\"' \t\r\n")
	colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	if colon < 0 || at < colon {
		return match{}
	}
	password := authority[colon+1 : at]
	return p.matchOf(hiding{naming{kind: kindSecret}, p.named}, text, start+colon+1, password, parse.Unescape(password))
}

// findBearer reads an echoed Authorization header, whose token may be too short or too common to be sought elsewhere.
func (p *pass) findBearer(text string, scheme int) match {
	start := scheme + len("Bearer ")
	value := upTo(text[start:], valueEnds+",;)")
	if name, _, isParameter := strings.Cut(value, "="); isParameter && !looksLikeKey(name) {
		return match{} // This is a challenge.
	}
	named := naming{kind: kindToken, vague: !p.masks.holds(value)}
	return p.matchOf(hiding{named, p.named}, text, start, value, value)
}

// matchOf masks the value that is written at start, if the hiding applies to it.
func (p *pass) matchOf(h hiding, text string, start int, written, value string) match {
	if h.kind == "" || startsWithMask(text[start:]) || !h.appliesTo(value) {
		return match{}
	}
	mask := p.add(h.kind, value, h.sure)
	// Nothing tells whether a + or a % is meant as it stands, so both readings are secret.
	p.add(h.kind, written, h.sure)
	p.add(h.kind, parse.Unescape(written), h.sure)
	return match{start, start + len(written), mask}
}

// nameBefore reads the name that ends before a separator, with or without quotes.
func nameBefore(text string, separator int) (name string, start int) {
	end := separator
	if end > 0 && (text[end-1] == ' ' || isQuoted(text, end-1)) {
		end--
	}
	start = end
	for start > 0 && end-start <= longestName && (isWordByte(text[start-1]) || text[start-1] == '-') {
		start--
	}
	return text[start:end], start
}

// valueAfter reads the value that follows a separator, with or without quotes.
func valueAfter(text string, from int) (start int, value string) {
	start = len(text) - len(strings.TrimLeft(text[from:], " "))
	if isQuoted(text, start) {
		return start + 1, upTo(text[start+1:], text[start:start+1]+"\r\n")
	}
	value = upTo(text[start:], "\"'<> \t\r\n")
	if first, others, _ := strings.Cut(value, "&"); strings.Contains(others, "=") {
		return start, first // It begins a form.
	}
	return start, value
}

func isQuoted(text string, at int) bool {
	return at < len(text) && (text[at] == '"' || text[at] == '\'')
}

// upTo returns the start of a text, up to any of the stops. No value is longer than the limit, which keeps the search linear.
func upTo(text, stops string) string {
	const longestValue = 16 << 10
	text = text[:min(len(text), longestValue)]
	if end := strings.IndexAny(text, stops); end >= 0 {
		return text[:end]
	}
	return text
}
