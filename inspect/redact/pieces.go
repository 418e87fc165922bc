package redact

import (
	"slices"
	"strings"
)

// Any stretch of a secret that has shortestPiece bytes holds one of the samples, which are taken at each sampleStep.
const (
	sampleSize    = 8
	sampleStep    = 4
	shortestPiece = sampleSize + sampleStep - 1
)

// pieces finds parts of secrets. A stream may spread one over several events, and each is logged before the next comes.
type pieces struct {
	samples map[string]sample
	starts  sieve
	said    string // the end of what the latest notifications said
}

type sample struct {
	secret, mask string
	at           int
}

func (p *pieces) add(secret, mask string) {
	if p.samples == nil {
		p.samples = map[string]sample{}
	}
	for at := 0; at+sampleSize <= len(secret); at += sampleStep {
		p.samples[secret[at:at+sampleSize]] = sample{secret, mask, at}
		p.starts.add(secret[at:])
	}
}

// find grows each sample that it meets as far as the text agrees with the secret.
func (p *pieces) find(text string) (found []match) {
	done := 0
	for at := p.starts.next(text, 0); at+sampleSize <= len(text); at = p.starts.next(text, max(at+1, done)) {
		s, ok := p.samples[text[at:at+sampleSize]]
		if !ok {
			continue
		}
		start, end, shift := at, at, s.at-at
		for start > done && start+shift > 0 && text[start-1] == s.secret[start-1+shift] {
			start--
		}
		for end < len(text) && end+shift < len(s.secret) && text[end] == s.secret[end+shift] {
			end++
		}
		if end-start >= min(shortestPiece, len(s.secret)) && !strings.Contains(commonWords, text[start:end]) {
			found = append(found, match{start, end, s.mask})
			done = end
		}
	}
	return found
}

// maskSequel reads what a notification says as the sequel of what was said before, so that short pieces are found too.
func (p *pieces) maskSequel(said *string, text string) string {
	seam, joined := len(*said), *said+text
	*said = strings.Clone(joined[max(0, len(joined)-2*shortestPiece):])
	for _, piece := range p.find(joined) {
		if piece.start < seam && seam < piece.end {
			return piece.mask + joined[piece.end:]
		}
	}
	return text
}

// findClipped finds secrets that are echoed without their end, as in error messages.
func (s *Secrets) findClipped(text string) []match {
	return slices.DeleteFunc(s.pieces.find(text), func(piece match) bool {
		echoed := text[piece.start:piece.end]
		value, _ := s.masks.valueOf(piece.mask)
		isJWTHeader := strings.HasPrefix(echoed, "eyJ")
		return isJWTHeader || !looksLikeKey(echoed) || !strings.HasPrefix(value, echoed)
	})
}
