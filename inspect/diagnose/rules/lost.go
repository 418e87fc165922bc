package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// lostRules hold what a server says is missing against what was sent. If it was there, it was lost on the way or read from the wrong place.
func lostRules() []Rule {
	return family(Rule{Needs: needs{halted}}, []Rule{{
		ID: "sent-yet-missed", Source: "RFC 9110 §7.7", At: slices.Concat(oauthSteps, mcpSteps), Layer: diagnose.Admission, Basis: trace.Stated,
		Summary: "The server says that a parameter or a header is missing, which was sent.",
		Fix:     "Find where it is lost: in a proxy's rewrite or list of allowed headers, in a parser that reads another place, or on the server's own request to an upstream.",
		Needs:   needs{refused, not(formUnread)}, Explains: ids{"redirect-uri-rejected"},
		Check: sentYetMissed,
	}, {
		ID: "claim-unread", Step: trace.StepToken, Owner: trace.MCPServer, Source: "RFC 9068 §4", At: mcpSteps, Layer: diagnose.Admission, Basis: trace.Stated,
		Summary: "The MCP server says that the token lacks something which its claims have.",
		Fix:     "Have the verifier hand that claim on to the code that checks it.",
		Needs:   needs{tokenRefused}, Explains: ids{"token-claim", "token-expired"},
		Check: func(e *evidence) *match {
			for _, claim := range parse.Pairs("exp", "expiration", "exp", "expiry", "aud", "audience", "iss", "issuer", "sub", "subject") {
				if sentJWT(e).Claim(claim.Name).Exists() && (saysMissing(e, claim.Name) || saysMissing(e, claim.Value)) {
					return &match{Cause: "The token has the claim " + claim.Name + ", but the MCP server finds none: its verifier does not pass that on.", Seen: e.Answer}
				}
			}
			return nil
		},
	}, {
		ID: "body-unread", Owner: trace.MCPServer, Source: "JSON-RPC 2.0 §5.1", At: mcpSteps,
		Summary: "The server answers valid JSON with a parse error, so the body does not reach its JSON-RPC parser.",
		Fix:     "If a middleware has read the body already, hand the parsed body to the transport. Otherwise check that the proxy forwards it.",
		Needs:   needs{func(e *evidence) bool { return e.Call.FailedWith(parse.CodeParseError) && gjson.Valid(e.Body) }}, Check: showReply,
	}, {
		ID: "callback-garbled", Step: trace.StepAuthorize, Owner: trace.AuthServer, Source: "RFC 6749 §3.1.2 and §4.1.2", Layer: diagnose.Admission,
		Summary: "The callback has the code or the state, but not as a parameter of its own, so no client can read it.",
		Fix:     "Add code and state with a URL builder, which keeps the redirect URI's own query and joins them with a plain &.",
		Needs:   needs{calledBack}, Explains: ids{"state-mismatch", "iss-missing"}, Check: callbackGarbled,
	}})
}

var lack = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(missing|required|requires|lacks|absent|without|no|not (provided|present|given|supplied|specified)|must (contain|include|provide))\b`)
})

// saysMissing reports whether the server's one reason is that it did not get the named thing. "No valid X" may also mean a bad one.
func saysMissing(e *evidence, name string) bool {
	plain := strings.NewReplacer("_", " ", "-", " ", `"`, " ", "'", " ", "`", " ", ":", " ", ".", " ", ",", " ")
	_, description, hasCode := strings.Cut(e.Said, ": ")
	if !hasCode || lack().MatchString(strings.TrimSuffix(e.Said, description)) {
		description = e.Said
	}
	words := " " + plain.Replace(strings.ReplaceAll(description, "invalid_request", "")) + " "
	mayMeanBad := strings.Contains(words, "valid") || strings.Contains(words, " or ") || strings.Contains(words, "match")
	return !mayMeanBad && strings.Contains(words, " "+plain.Replace(strings.ToLower(name))+" ") && saysOnlyThat(words, plain.Replace(strings.ToLower(name)))
}

// saysOnlyThat reports whether the lack is said right beside the name, and so is about it.
func saysOnlyThat(words, name string) bool {
	const reach = 2
	before, after, _ := strings.Cut(words, " "+name+" ")
	earlier, later := strings.Fields(before), strings.Fields(after)
	near := strings.Join(earlier[max(0, len(earlier)-reach):], " ")
	follows := strings.Join(later[:min(len(later), reach+1)], " ")
	return lack().MatchString(near) || lack().MatchString(follows) && !strings.HasPrefix(follows, "requires")
}

// sentFields lists the parameters and the headers of the request that the step is about.
func sentFields(e *evidence) (names []string) {
	fields := parse.Form(e.Body)
	switch {
	case e.Step == trace.StepAuthorize && e.Authorization != nil:
		fields = parse.Query(e.Authorization.URL)
	case e.Step == trace.StepRegister:
		return memberNames(e.Body)
	case e.Purpose == trace.ForMCP:
		fields = slices.DeleteFunc(slices.Clone(e.Headers), hasOwnRule)
	}
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

func hasOwnRule(header parse.Field) bool {
	name := strings.ToLower(header.Name)
	return name == "authorization" || strings.HasPrefix(name, "mcp-")
}

func memberNames(object string) (names []string) {
	for name := range gjson.Parse(object).ForEach {
		names = append(names, name.Str)
	}
	return names
}

func sentYetMissed(e *evidence) *match {
	names := sentFields(e)
	slices.SortStableFunc(names, func(a, b string) int { return len(b) - len(a) }) // code_challenge_method comes before code.
	i := slices.IndexFunc(names, func(name string) bool { return saysMissing(e, name) })
	if i < 0 || !e.Reason().Specific {
		return nil
	}
	name := names[i]
	m := &match{Cause: fmt.Sprintf("The request had %s, but the server says that it is missing.", name), Seen: e.Answer}
	m.Fix = fmt.Sprintf("Find where %s is lost: in a proxy's rewrite or list of allowed headers, or in a parser that reads another place.", name)
	if e.Step != trace.StepAuthorize {
		return m
	}
	if name == "client_id" && !calledBack(e) {
		m.Owner, m.Hints = trace.Proxy, vendors.KeepQuery
		m.Fix = "Keep the query string when rewriting or forwarding the URL {hints}."
	}
	for _, hop := range e.Attempt.Exchanges {
		query := parse.Query(hop.URL)
		if hop.Purpose == trace.ForBrowser && query.Has("response_type") && !query.Has(name) {
			m.Cause = fmt.Sprintf("The client sent %s, but the authorization server passes the login on to %s without it.", name, parse.Address(hop.URL))
			m.Fix, m.Exchange = "Send "+name+" on the authorization server's own request to that provider.", hop
		}
	}
	return m
}

var gluedParameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(\?|;|%26|%3f)(code|state)(=|%3d)`) })

func callbackGarbled(e *evidence) *match {
	_, query, _ := strings.Cut(e.Callback.URL, "?")
	glued := gluedParameter().FindStringSubmatch(query)
	if glued == nil || e.Callback.Params().Has(glued[2]) {
		return nil
	}
	return &match{Cause: fmt.Sprintf("The callback joins %s to the rest of its query with %q, so it is part of another parameter and no client finds it.", glued[2], glued[1])}
}
