package trace

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Any stretch of a secret that has shortestPiece bytes holds one of the samples, which are taken at each sampleStep.
const (
	sampleSize    = 8
	sampleStep    = 4
	shortestPiece = sampleSize + sampleStep - 1
)

// pieces finds parts of secrets. A stream may spread one over several events, and each is logged before the next comes.
type pieces struct {
	unsampled []sample // most runs see no notification, and never pay for the samples
	samples   map[string]sample
	starts    sieve
	said      string // the end of what the latest notifications said
}

type sample struct {
	secret, mask string
	at           int
}

func (p *pieces) add(secret, mask string) {
	p.unsampled = append(p.unsampled, sample{secret: secret, mask: mask})
}

func (p *pieces) takeSamples() {
	if p.samples == nil {
		p.samples = map[string]sample{}
	}
	for _, s := range p.unsampled {
		for ; s.at+sampleSize <= len(s.secret); s.at += sampleStep {
			p.samples[s.secret[s.at:s.at+sampleSize]] = s
			p.starts.add(s.secret[s.at:])
		}
	}
	p.unsampled = nil
}

// find grows each sample that it meets as far as the text agrees with the secret.
func (p *pieces) find(text string) (found []stretch) {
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
		if end-start >= min(shortestPiece, len(s.secret)) {
			found, done = append(found, stretch{start, end, s.mask}), end
		}
	}
	return found
}

// mask reads what a notification says as the sequel of what was said before, so that short pieces are found too.
func (p *pieces) mask(event string, said *string) string {
	event = replaceMembers(event, func(name, value string) string {
		if name != "message" && name != "data" {
			return ""
		}
		before, joined := len(*said), *said+value
		*said = strings.Clone(joined[max(0, len(joined)-2*shortestPiece):])
		for _, piece := range p.find(joined) {
			if piece.start < before && before < piece.end {
				return piece.mask + joined[piece.end:]
			}
		}
		return ""
	})
	return replace(event, p.find(event))
}

// isResult spares a tool's result, which may well share a stretch, such as the user's id, with a token.
func isResult(event string) bool { return strings.Contains(event[:min(len(event), 200)], `"result"`) }

// maskPieces masks the parts of secrets in a message, or in each line of a whole stream.
func (s *Secrets) maskPieces(text string, isStream bool) string {
	if !isStream && isResult(text) {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	said := &s.pieces.said
	if isStream {
		said = new(string)
	}
	var changed []stretch
	end := 0
	for line := range strings.Lines(text) {
		if end += len(line); isResult(line) || len(line) < sampleSize {
			continue
		}
		s.pieces.takeSamples()
		if masked := s.pieces.mask(line, said); masked != line {
			changed = append(changed, stretch{end - len(line), end, masked})
		}
	}
	return replace(text, changed)
}

const longestReply = 64 << 10 // in which to look for a clipped secret

// maskClipped masks a secret that a short reply echoes without its end, as error messages do.
func (s *Secrets) maskClipped(text string) string {
	const shortestStart = 16
	if len(text) < shortestStart || len(text) > longestReply {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pieces.takeSamples()
	return replace(text, slices.DeleteFunc(s.pieces.find(text), func(piece stretch) bool {
		echoed := text[piece.start:piece.end]
		common := !strings.ContainsAny(echoed, "0123456789") || strings.HasPrefix(echoed, "eyJ") // words, or a JWT's header
		return common || len(echoed) < shortestStart || !strings.HasPrefix(s.values[piece.mask], echoed)
	}))
}

func reportsError(reply string) bool {
	return len(reply) <= longestReply && (gjson.Get(reply, "result.isError").Bool() || gjson.Get(reply, "error").Exists())
}
