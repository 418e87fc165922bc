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
	Refusal                    // a reply that reports an error, and may echo a secret cut short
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

// pass is one way of going over a text.
type pass struct {
	*Secrets
	known     *spellings
	knownOnly bool      // names say nothing
	named     certainty // of a value that has a secret's name
	safe      []string  // if set, every other member of the outermost object is masked
	explains  bool      // the text says why something failed
	clipped   bool      // the starts of secrets are masked too
	said      *string   // if set, any pieces of secrets are masked; it holds the end of the notifications so far
	nesting   int       // of JSON within the strings of JSON
}

func (s *Secrets) passFor(source Source, text string) *pass {
	const longestRefusal = 64 << 10
	p := &pass{Secrets: s, known: &s.inRecords, named: possible}
	switch source {
	case Commentary:
		p.named, p.explains, p.clipped = onlyHere, true, len(text) <= longestRefusal
	case Arguments:
		p.named = secret
	case Refusal:
		p.explains, p.clipped = true, len(text) <= longestRefusal
	case Notification:
		p.said = &s.pieces.said
	case Stream:
		p.said = new(string)
	}
	return p
}

// run goes over the text again if it has learned a secret, which an earlier part of the text may hold too.
func (p *pass) run(text string) string {
	before := p.known.count
	text = p.maskText(text)
	if p.known.count == before {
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
	if p.clipped {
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

func (h hiding) appliesTo(value string) bool { return value != "" && (!h.vague || looksLikeKey(value)) }

// hidingOf decides on the member of a JSON object that lies at a depth.
func (p *pass) hidingOf(name string, depth int) hiding {
	if p.knownOnly || name == "" {
		return hiding{}
	}
	if p.safe == nil || depth > 1 {
		return hiding{p.names.lookUp(name), p.named}
	}
	return p.hidingUnlessSafe(name)
}

func (p *pass) hidingUnlessSafe(name string) hiding {
	if slices.Contains(p.safe, name) {
		return hiding{}
	}
	if named := parameterName(name); named.kind != "" {
		return hiding{named, p.named}
	}
	return hiding{naming{kind: kindPrivate}, possible}
}

// hide masks a value whole if the hiding applies to it, and else like any text.
func (p *pass) hide(h hiding, value string) string {
	isExplanation := p.explains && strings.Contains(value, " ") // Such as "token": "is required".
	if isExplanation || !h.appliesTo(value) {
		return p.maskNested(value)
	}
	p.addParts(h.kind, value, min(h.sure, possible))
	return p.add(h.kind, value, h.sure)
}
