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
		switch text[at] {
		case '=':
			m = p.findAssigned(text, at)
		case ':':
			m = p.findLabelled(text, at)
		case '>':
			m = p.findElement(text, at+1)
		case 'B', 'D':
			m = p.findCredentials(text, at)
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
		return p.matchOf(parameterName(name), text, equals+1, value, parse.Unescape(value))
	}
	if name == "value" {
		named = naming{kind: kindKey, vague: true}
	}
	if named.kind == "" {
		return match{}
	}
	start, value := valueAfter(text, equals+1)
	return p.matchOf(named, text, start, value, value)
}

// findLabelled reads 'name': 'value', and a line that begins with name: value. Within a sentence, a colon is only punctuation.
func (p *pass) findLabelled(text string, colon int) match {
	if strings.HasPrefix(text[colon:], "://") {
		return p.findPassword(text, colon+len("://"))
	}
	name, nameStart := nameBefore(text, colon)
	named := p.names.lookUp(name)
	if named.kind == "" || nameStart > 0 && startsWithMask(text[nameStart-1:]) {
		return match{}
	}
	start, value := valueAfter(text, colon+1)
	before := strings.TrimRight(text[:nameStart], " \t-*")
	startsLine := before == "" || strings.HasSuffix(before, "\n")
	named.bare = named.bare && (startsLine || isQuoted(text, colon-1)) // "Unknown key: …" names a member.
	if !isQuoted(text, start-1) {
		line := upTo(text[start:], "\r\n")
		if startsLine && !named.vague && named.kind != kindToken { // "jwt: …" begins many errors.
			value = line
		}
		named.vague = named.vague || !startsLine || value != line
	}
	return p.matchOf(named, text, start, value, value)
}

// findElement reads the content of an XML element, which its closing tag names.
func (p *pass) findElement(text string, start int) match {
	const opening, closing = "<![CDATA[", "]]>"
	value, name, _ := strings.Cut(upTo(text[start:], ">"), "</")
	section, isSection := strings.CutPrefix(strings.TrimLeft(text[start:], " \t\r\n"), opening)
	if isSection {
		start = len(text) - len(section)
		content, rest, _ := strings.Cut(upTo(section, ""), closing)
		value = content
		_, name, _ = strings.Cut(upTo(rest, ">"), "</")
	}
	return p.matchOf(p.names.lookUp(name), text, start, value, value)
}

// findPassword reads the password in a URL's user information.
func (p *pass) findPassword(text string, start int) match {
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
	return p.matchOf(naming{kind: kindSecret}, text, start+colon+1, password, parse.Unescape(password))
}

// findCredentials reads an echoed Authorization header, whose token may be too short or too common to be sought elsewhere.
func (p *pass) findCredentials(text string, at int) match {
	isScheme := func(scheme string) bool { return strings.HasPrefix(text[at:], scheme) }
	if !isScheme("Bearer ") && !isScheme("Basic ") && !isScheme("DPoP ") {
		return match{}
	}
	start := at + strings.IndexByte(text[at:], ' ') + 1
	value := upTo(text[start:], valueEnds+",;)")
	if name, _, isParameter := strings.Cut(value, "="); isParameter && !looksLikeKey(name) {
		return match{} // This is a challenge.
	}
	named := naming{kind: kindToken, vague: p.masks.byValue[value] == ""}
	return p.matchOf(named, text, start, value, value)
}

// matchOf masks the value that is written at start, if the naming applies to it.
func (p *pass) matchOf(named naming, text string, start int, written, value string) match {
	if !p.hides(named, value) || startsWithMask(text[start:]) {
		return match{}
	}
	sure := named.limit(p.named, value)
	mask := p.add(named.kind, value, sure)
	// Nothing tells whether a + or a % is meant as it stands, so both readings are secret.
	p.add(named.kind, written, sure)
	p.add(named.kind, parse.Unescape(written), sure)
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
