package compare

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// reader turns one run into facts.
type reader struct {
	port string            // of the MCP endpoint
	ids  *strings.Replacer // the values that this run made up or was handed
}

func newReader(endpoint string, attempts ...*chain.Attempt) reader {
	var pairs []string
	known := map[string]bool{}
	add := func(id string) {
		if len(id) >= 6 && !known[id] { // a shorter one would match by chance
			known[id] = true
			pairs = append(pairs, id, "<id>")
		}
	}
	for _, a := range attempts {
		if client := a.State.Client; client != nil && client.Identity == trace.Registered {
			add(client.ID)
		}
		if session := a.State.Session; session != nil {
			add(session.ID)
		}
		add(a.State.Authorization.Param("state"))
		add(a.State.Authorization.Param("code_challenge"))
	}
	return reader{parse.URL(endpoint).Port(), strings.NewReplacer(pairs...)}
}

var (
	loopbackPort = pattern(`(127\.0\.0\.1|localhost|\[::1\])(?::|%3A)(\d+)`)
	date         = pattern(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.]*|[A-Z][a-z]{2}, \d\d[ -][A-Z][a-z]{2}[ -]\d{4} \d\d:\d\d:\d\d`)
	longWord     = pattern(`[\w+-]{12,}`)
)

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// normalise takes the masks, ids, dates and loopback ports out of a text. The endpoint's
// own port stays apart from the others, so a resource that names the wrong one still differs.
func (r reader) normalise(text string) string {
	text = r.ids.Replace(text)
	if !strings.ContainsAny(text, ":%") {
		return text
	}
	text = loopbackPort().ReplaceAllStringFunc(text, func(address string) string {
		parts := loopbackPort().FindStringSubmatch(address)
		if parts[2] == r.port {
			return parts[1] + ":<endpoint>"
		}
		return parts[1] + ":<port>"
	})
	return date().ReplaceAllString(redact.MaskPattern().ReplaceAllString(text, "<secret>"), "<date>")
}

// withoutIDs also takes out words that look random. That would hide a tenant's id, so metadata is spared it.
func withoutIDs(text string) string {
	return longWord().ReplaceAllStringFunc(text, func(word string) string {
		turns, previous := 0, rune(0)
		for _, c := range word {
			if unicode.IsDigit(c) != unicode.IsDigit(previous) || unicode.IsUpper(c) && unicode.IsLower(previous) {
				turns++
			}
			previous = c
		}
		if turns >= 3 || strings.ToUpper(word) == word {
			return "<id>"
		}
		return word
	})
}

// incidental headers come and go with a body's length, a cache or a connection.
func incidental(name string) bool {
	return slices.Contains([]string{"content-length", "transfer-encoding", "connection", "keep-alive", "age", "x-cache", "cf-cache-status"}, name)
}

// fleetingHeader reports whether only a header's presence means anything.
func fleetingHeader(name string) bool {
	return slices.Contains([]string{"date", "expires", "last-modified", "etag", "report-to", "reporting-endpoints", "via", "x-served-by"}, name) ||
		slices.ContainsFunc([]string{"-id", "requestid", "trace", "-ray", "nonce", "time", "timing", "remaining", "reset", "-pop", "-ref"},
			func(part string) bool { return strings.Contains(name, part) })
}

// fleetingField is fleetingHeader for parameters, members and claims.
func fleetingField(name string) bool {
	return strings.HasSuffix(name, "_at") || slices.Contains([]string{
		"state", "nonce", "code_challenge", "dpop_jkt", "session_state", "registration_client_uri", "timestamp", "request_id", "trace_id", "correlation_id",
		"iat", "exp", "nbf", "jti", "origin_jti", "event_id", "sid", "auth_time", "at_hash", "cnf", "uti", "aio", "rh",
	}, name)
}
