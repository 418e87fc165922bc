package redact

import (
	"slices"
	"strings"
)

// Source says where a text of the record comes from. That decides what is masked in it besides the known secrets.
type Source int

// Sources of text.
const (
	Commentary   Source = iota // mcpwalk's own words, which may quote anything and so teach no new secret
	Arguments                  // what the user sends to the MCP server
	Reply                      // what a server sends
	Notification               // a message on a stream, which may hold a piece of a secret
	Stream                     // a whole event stream
)

// Mask masks mcpwalk's own words for the record.
func (s *Secrets) Mask(text string) string { return s.MaskText(Commentary, text) }

// MaskText masks a text for the record, and learns the secrets that the names in it give away.
func (s *Secrets) MaskText(source Source, text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.passFor(source, text).run(text)
}

// MaskCredentials masks a result: only the long credentials of the login are replaced.
func (s *Secrets) MaskCredentials(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := pass{Secrets: s, known: &s.inResults, knownOnly: true}
	return p.maskText(text)
}

// maskKnown masks no value for its name. That suits a command, where a shell variable follows the name of each secret.
func (s *Secrets) maskKnown(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := pass{Secrets: s, known: &s.inRecords, knownOnly: true}
	return p.maskText(text)
}

// pass is one way of going over a text.
type pass struct {
	*Secrets
	known     *spellings
	knownOnly bool      // names say nothing
	named     certainty // of a value that has a secret's name
	safe      []string  // if set, every other member is masked
	granted   certainty // of such a member, if it has a secret's name
	explains  bool      // the text may say why something failed, and echo a secret cut short
	said      *string   // if set, any pieces of secrets are masked; it holds the end of the notifications so far
	nesting   int       // of JSON within the strings of JSON
}

func (s *Secrets) passFor(source Source, text string) *pass {
	const longestExplanation = 64 << 10
	p := &pass{Secrets: s, known: &s.inRecords, named: possible, explains: len(text) <= longestExplanation}
	switch source {
	case Commentary:
		p.named = onlyHere
	case Arguments:
		p.named, p.explains = secret, false
	case Notification:
		p.said = &s.pieces.said
	case Stream:
		p.said = new(string)
	}
	return p
}

// run goes over the text again if it has learned a secret, which an earlier part of the text may hold too.
func (p *pass) run(text string) string {
	before := len(p.known.masks)
	text = p.maskText(text)
	if len(p.known.masks) == before {
		return text
	}
	again := pass{Secrets: p.Secrets, known: p.known, knownOnly: true}
	return again.maskText(text)
}

// maskText masks the JSON in a text by its structure, and the rest as plain text.
func (p *pass) maskText(text string) string {
	out := splicer{text: text}
	for at := 0; at < len(text); {
		start := jsonStart(text, at)
		out.replace(at, start, p.maskPlain(text[at:start]))
		reader := jsonReader{pass: p, out: &out}
		if p.said != nil && isResult(text[start:]) {
			// A result may well share a stretch, such as the user's id, with a token.
			withoutPieces := *p
			withoutPieces.said = nil
			reader.pass = &withoutPieces
		}
		at = reader.read(start)
	}
	return out.result()
}

func isResult(message string) bool {
	const envelope = 200
	start, _, _ := strings.Cut(message[:min(len(message), envelope)], "\n\n")
	return strings.Contains(start, `"result"`) && !strings.Contains(start, `"method"`)
}

// maskNested masks what a JSON string holds, which is often JSON again.
func (p *pass) maskNested(text string) string {
	const deepest = 8
	if p.nesting == deepest || !strings.Contains(text, `"`) {
		return p.maskPlain(text)
	}
	inner := *p
	inner.safe = nil
	inner.nesting++
	return inner.maskText(text)
}

func (p *pass) maskPlain(text string) string {
	text = p.maskKnown(text)
	if !p.knownOnly {
		text = p.maskNamed(text)
	}
	if p.said != nil {
		return masked(text, p.pieces.find(text))
	}
	if p.explains {
		return masked(text, p.findClipped(text))
	}
	return text
}

func (p *pass) maskKnown(text string) string { return masked(text, p.known.find(text)) }

// hiding is the decision to mask a value whole. The zero value masks nothing.
type hiding struct {
	naming
	sure certainty
}

// hidingOf decides on a member of a JSON object or a form.
func (p *pass) hidingOf(name string) hiding {
	if p.knownOnly || name == "" || slices.Contains(p.safe, name) {
		return hiding{}
	}
	if p.safe == nil {
		return hiding{p.names.lookUp(name), p.named}
	}
	named := parameterName(name)
	switch {
	case named.kind == "" || named.vague:
		return hiding{naming{kind: kindPrivate}, possible}
	case named.kind == kindKey: // It may be an identifier, which a result must keep.
		return hiding{named, secret}
	}
	return hiding{named, p.granted}
}

func (p *pass) hides(named naming, value string) bool {
	return named.appliesTo(value) && (!p.explains || !complaint().MatchString(value))
}

// hide masks a value whole if the hiding applies to it, and else like any text.
func (p *pass) hide(h hiding, value string) string {
	if !p.hides(h.naming, value) {
		return p.maskNested(value)
	}
	p.add(h.kind, value, h.limit(h.sure, value))
	return p.addWithParts(h.kind, value, min(h.sure, possible))
}
