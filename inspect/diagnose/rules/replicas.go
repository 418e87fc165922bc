package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// replicaRules compare the samples of one request. Where some of them would stop a login, the rule is unsteady.
func replicaRules() []Rule {
	return family(Rule{At: steps{trace.StepReplicas}}, []Rule{{
		ID: "unsteady", Source: "RFC 9110 §15.6", Layer: diagnose.LastResort, Basis: trace.Confirmed,
		Summary: "The very same request fails and passes.",
		Fix:     "If there are several instances, give them the same keys and settings, and one store for clients, codes, tokens and sessions; or run one instance to confirm that.",
		At:      append(steps{trace.StepReplicas}, trace.ChainSteps...), ConfirmedBy: changeOf(trace.ChangeNothing),
		Check: func(e *evidence) *match {
			if cured(e) {
				return byFailure(e, e.Exchange, describeUnsteadiness(e))
			}
			m := disagreement(e, outcome)
			if m == nil {
				return nil
			}
			return byFailure(e, m.Exchange, m)
		},
	}, {
		ID: "replica-keys", Step: trace.StepToken, Owner: trace.AuthServer, Source: "RFC 8414 §2; RFC 9068 §4",
		Summary:  "The instances of the authorization server publish different signing keys, so a token is verified or refused by chance.",
		Fix:      "Give every instance the same signing keys, from one file or store, in place of keys that each makes at start. Publish a new key everywhere before it signs.",
		Outranks: ids{"unsteady"}, Check: keysDisagree,
	}, {
		ID: "fails-concurrently", Step: trace.StepSession, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpTransport,
		Summary: "The server fails on requests that come at once, and passes each alone.",
		Fix:     "Find what its requests share. In a stateless TypeScript SDK server, create a new McpServer and transport for each request.",
		Check:   failsConcurrently,
	}, {
		ID: "replicas-differ", Severity: trace.Warning, Source: "RFC 9110 §3.2",
		Summary: "The same request gets different scopes or tools from one time to the next.",
		Fix:     "Run the same version and settings on every instance, and purge any cache before them. During a deployment this passes by itself.",
		Check:   func(e *evidence) *match { return disagreement(e, offered) },
	}})
}

// Disagree reports whether the samples of one request differ in anything that matters, or may have failed for coming at once.
func Disagree(samples []*chain.Exchange) bool {
	return slices.ContainsFunc(samples, crashedOnMCP) || len(groupBy(samples, outcome)) > 1 || len(groupBy(samples, offered)) > 1
}

func crashedOnMCP(x *exchange) bool { return x.RPC.Method != "" && x.Response.Status == 500 }

// failsConcurrently matches a request that failed several times in its burst, and never when sent one by one.
func failsConcurrently(e *evidence) *match {
	const beyondChance = 3
	for _, purpose := range []trace.Purpose{trace.SampleTools, trace.SampleCall, trace.SampleChallenge} {
		samples := slices.DeleteFunc(e.Answered(purpose), (*exchange).Followed)
		if len(samples) != 2*chain.Samples || slices.ContainsFunc(samples[chain.Samples:], (*exchange).Outage) {
			continue
		}
		failed := slices.DeleteFunc(samples[:chain.Samples], func(x *exchange) bool { return !crashedOnMCP(x) })
		if len(failed) >= beyondChance {
			const seen = "%d of %d at once got %s; all %[2]d passed one by one"
			m := replyOf(failed[0], parse.Address(failed[0].URL)+" fails on requests that come at once, and passes each alone. Two users, or one host's parallel calls, can meet that.")
			m.Seen = fmt.Sprintf(seen, len(failed), chain.Samples, diagnose.Answer(failed[0]))
			return m
		}
	}
	return nil
}

// A gist is what matters in a reply. It is empty for one that shows nothing.
type gist func(*exchange) string

// outcome is the gist that decides whether a login works.
func outcome(x *exchange) string {
	if x.Response.Failure != nil || x.Response.Status == 0 || x.Throttled() {
		return ""
	}
	status := fmt.Sprint(x.Response.Status)
	switch x.Purpose {
	case trace.SampleResource, trace.SampleServer:
		return strings.TrimSpace(status + " " + members(x, "resource", "authorization_servers", "issuer",
			"authorization_endpoint", "token_endpoint", "registration_endpoint", "jwks_uri", "code_challenge_methods_supported"))
	case trace.SampleChallenge:
		if x.Call != nil && x.Call.Challenge != nil {
			return status + " resource_metadata=" + orNone(parse.Address(x.Call.Challenge.Pointer()))
		}
	case trace.SampleClient:
		if refusal := parse.Query(x.Response.Headers.Get("Location")).Get("error"); refusal != "" {
			return status + " " + refusal
		}
	case trace.SampleTools, trace.SampleCall:
		if x.OK() && x.Call != nil && x.Call.Challenge != nil {
			return status + " with a challenge"
		}
	}
	return status
}

// offered is the gist that clients can do without.
func offered(x *exchange) string {
	switch {
	case !x.OK():
	case x.Purpose == trace.SampleResource, x.Purpose == trace.SampleServer:
		return members(x, "scopes_supported", "grant_types_supported", "token_endpoint_auth_methods_supported")
	case x.Purpose == trace.SampleTools && served(x) && gjson.Get(x.Call.Reply.Result, "nextCursor").Str == "":
		return "tools " + strings.Join(sorted(gjson.Get(x.Call.Reply.Result, "tools.#.name")), " ")
	}
	return ""
}

// members writes some members of a document as words, without regard to order or to a URL's query.
func members(x *exchange, names ...string) string {
	var words []string
	for _, name := range names {
		for _, value := range sorted(chain.ReadServer(x).Field(name)) {
			value, _, _ = strings.Cut(value, "?")
			words = append(words, name+"="+value)
		}
	}
	return strings.Join(words, " ")
}

func sorted(values gjson.Result) []string { return slices.Sorted(slices.Values(parse.Strings(values))) }

// group is the samples that have one gist.
type group struct {
	gist    string
	samples []*exchange
}

// groupBy puts the groups that succeeded first.
func groupBy(samples []*exchange, gistOf gist) (groups []group) {
	byGist := map[string][]*exchange{}
	for _, x := range samples {
		if g := gistOf(x); g != "" {
			byGist[g] = append(byGist[g], x)
		}
	}
	for _, g := range slices.Sorted(maps.Keys(byGist)) {
		groups = append(groups, group{g, byGist[g]})
	}
	return groups
}

// turns counts how often the gist changes from one sample to the next. One change may be a deployment or an expiry.
func turns(samples []*exchange, gistOf gist) int {
	var gists []string
	for _, x := range samples {
		if g := gistOf(x); g != "" {
			gists = append(gists, g)
		}
	}
	return len(slices.Compact(gists)) - 1
}

// calmSamples are those that were sent one by one after a burst had disagreed, for each URL of a purpose.
func calmSamples(e *evidence, purpose trace.Purpose) (series [][]*exchange) {
	byURL := map[string][]*exchange{}
	for _, x := range e.Attempt.Exchanges {
		if x.Purpose == purpose && !x.Followed() && !x.AsksForNonce() {
			byURL[parse.Address(x.URL)] = append(byURL[parse.Address(x.URL)], x)
		}
	}
	for _, url := range slices.Sorted(maps.Keys(byURL)) {
		if samples := byURL[url]; len(samples) > chain.Samples {
			series = append(series, samples[chain.Samples:])
		}
	}
	return series
}

// sampled is a request that is sampled.
type sampled struct {
	purpose trace.Purpose
	step    trace.Step
	owner   trace.Owner
	what    string
}

// disagreement matches the first request, in the order of a login, whose replies take turns.
func disagreement(e *evidence, gistOf gist) *match {
	for _, request := range []sampled{
		{trace.SampleChallenge, trace.StepConnect, trace.MCPServer, "request without a token"},
		{trace.SampleResource, trace.StepResourceMetadata, trace.MCPServer, "request for the resource metadata"},
		{trace.SampleServer, trace.StepServerMetadata, trace.AuthServer, "request for the server metadata"},
		{trace.SampleClient, trace.StepAuthorize, trace.AuthServer, "client's authorization request"},
		{trace.SampleKeys, trace.StepToken, trace.AuthServer, "request for the signing keys"},
		{trace.SampleTools, trace.StepSession, trace.MCPServer, "request for the tool list"},
		{trace.SampleCall, trace.StepSession, trace.MCPServer, "read-only call"},
	} {
		for _, samples := range calmSamples(e, request.purpose) {
			if turns(samples, gistOf) > 1 {
				return request.describe(groupBy(samples, gistOf))
			}
		}
	}
	return nil
}

func (request sampled) describe(groups []group) *match {
	one, other := groups[0], groups[len(groups)-1]
	odd := other.samples[0]
	m := &match{Exchange: odd, Step: request.step, Owner: request.owner, Basis: trace.Observed}
	m.Cause = fmt.Sprintf("The same %s to %s gets different answers by turns. What answers there does not agree with itself.", request.what, parse.Address(odd.URL))
	m.Seen = one.beside(other) + "; " + other.beside(one)
	switch {
	case odd.LostSession():
		m.Cause = "The same session is known and unknown by turns at " + parse.Address(odd.URL) + ": its instances do not share their sessions."
		m.Fix = "Route by Mcp-Session-Id at the balancer, share the sessions between the instances, or go stateless."
	case odd.PresentedToken() != "" && odd.Response.Status == 401:
		m.Step = trace.StepToken
		m.Cause = "The same token is accepted and refused by turns at " + parse.Address(odd.URL) + "."
		m.Fix = "Give all instances the same verifier settings and keys, and one store for tokens."
	case request.purpose == trace.SampleClient:
		m.Fix = "Keep registered clients in one store that all instances share."
	}
	return m
}

// beside says how often the group's reply came, and what it has that the other lacks.
func (g group) beside(other group) string {
	x := g.samples[0]
	own := list(chain.Without(strings.Fields(g.gist), strings.Fields(other.gist)))
	if x.Response.Status >= 400 && x.Response.Status != other.samples[0].Response.Status {
		own = diagnose.Answer(x)
	}
	return fmt.Sprintf("%d × %s", len(g.samples), cmp.Or(own, "without that"))
}

// keysOf names each key by its public numbers, since instances that make their own often give them the same kid.
func keysOf(x *exchange) (keys []string) {
	for _, key := range gjson.Get(x.Response.Body, "keys").Array() {
		keys = append(keys, key.Get("n").Str+key.Get("x").Str)
	}
	slices.Sort(keys)
	return keys
}

func keysDisagree(e *evidence) *match {
	samples := slices.DeleteFunc(e.Answered(trace.SampleKeys), func(x *exchange) bool { return !x.OK() })
	sets := groupBy(samples, func(x *exchange) string { return strings.Join(keysOf(x), " ") })
	if len(sets) < 2 {
		return nil
	}
	var seen []string
	var lacking *exchange
	having := 0
	for _, set := range sets {
		x := set.samples[0]
		seen = append(seen, fmt.Sprintf("%d × kid %s", len(set.samples), orNone(list(sorted(gjson.Get(x.Response.Body, "keys.#.kid"))))))
		if e.Token != nil && setVerifies(x, e.Token) {
			having += len(set.samples)
		} else {
			lacking = x
		}
	}
	m := &match{Exchange: lacking, Seen: strings.Join(seen, "; "), Expected: "the same keys every time"}
	sharesAKey := len(chain.Without(keysOf(sets[0].samples[0]), keysOf(sets[1].samples[0]))) < len(keysOf(sets[0].samples[0]))
	switch {
	case having > 0 && lacking != nil:
		const cause = "The key that signed the token is in only %d of %d replies from %s: its instances have different signing keys."
		m.Cause = fmt.Sprintf(cause, having, len(samples), lacking.URL)
	case lacking == nil, sharesAKey: // A rotation is under way.
		return nil
	default:
		m.Severity = trace.Warning // Tokens may be opaque, and need no key.
		m.Cause = lacking.URL + " gives sets of keys that have none in common, so a signed token is verified or refused by chance."
	}
	return m
}

func setVerifies(published *exchange, token *trace.Token) bool {
	if token.JWT == nil {
		return false
	}
	return slices.ContainsFunc(gjson.Get(published.Response.Body, "keys").Array(), func(raw gjson.Result) bool {
		var key jose.JSONWebKey
		return key.UnmarshalJSON([]byte(raw.Raw)) == nil && verifies(key, token.Access, gjson.Get(token.JWT.Header, "alg").Str)
	})
}
