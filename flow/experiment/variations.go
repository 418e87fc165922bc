package experiment

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// SameCode names the repeat of a token request with the code that was refused. Only that can reach the instance which has it.
const SameCode = "the same code"

const browserAgent = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36"

var unchanged = Variation{{Kind: trace.ChangeNothing}}

// Failure is a step that did not get through.
type Failure struct {
	Step     trace.Step
	Control  *chain.Exchange
	Known    chain.State
	Endpoint string
}

// Plan lists the repeats and, if the cause is still open, the variations: the most telling first.
func (f Failure) Plan(vary bool) Plan {
	plan := Plan{Control: f.Control, Repeats: slices.Repeat([]Variation{unchanged}, 4)}
	if f.Step == trace.StepToken && f.Known.Callback != nil {
		sameCode := Variation{{Kind: trace.ChangeNothing, Name: SameCode}}
		plan.Repeats = append(slices.Repeat([]Variation{sameCode}, 7), unchanged, unchanged) // That reaches each of eight workers in turn.
	}
	if f.Step == trace.StepRegister && f.Control.Outage() {
		plan.Repeats = plan.Repeats[:2] // Each may leave a client behind, and so counts toward their limit.
	}
	if !vary {
		return plan
	}
	switch f.Step {
	case trace.StepResourceMetadata, trace.StepServerMetadata:
		plan.Variations = slices.Concat(f.headers(f.Control.Purpose), each(f.cacheKey()))
	case trace.StepRegister:
		plan.Variations = slices.Concat(f.redirectURIs(), f.registration(), f.headers(trace.ForRegister))
	case trace.StepAuthorize:
		plan.Variations = slices.Concat(f.grant(), f.authorization(), f.newClient(), f.redirectURIs(), f.registeredAs())
	case trace.StepToken:
		plan.Variations = slices.Concat(f.tokenRequest(), f.newClient(), f.registeredAs(), f.grant(), f.redirectURIs(), f.headers(trace.ForToken))
	case trace.StepRefresh:
		plan.Variations = slices.Concat(f.tokenRequest(), f.headers(trace.ForToken))
	default:
		plan.Variations = f.mcpRequest()
	}
	return plan
}

// each makes a variation of every change that changes something.
func each(changes ...trace.Change) (variations []Variation) {
	for i, change := range changes {
		if change.From != change.To && !slices.Contains(changes[:i], change) {
			variations = append(variations, Variation{change})
		}
	}
	return variations
}

// fields are the headers or the parameters of a request.
type fields struct {
	kind trace.ChangeKind
	in   trace.Purpose
	sent parse.Fields
}

// set makes a variation for each value. The empty one leaves the field out.
func (f fields) set(name string, values ...string) []Variation {
	var changes []trace.Change
	for _, value := range values {
		changes = append(changes, trace.Change{Kind: f.kind, In: f.in, Name: name, From: f.sent.Get(name), To: value})
	}
	return each(changes...)
}

func (f fields) dropEach(names ...string) (variations []Variation) {
	for _, name := range names {
		variations = append(variations, f.set(name, "")...)
	}
	return variations
}

// addAll makes one variation of all the fields that were not sent. The search narrows it if it passes.
func (f fields) addAll(namesAndValues ...string) []Variation {
	var all Variation
	for _, field := range parse.Pairs(namesAndValues...) {
		if !f.sent.Has(field.Name) {
			all = append(all, trace.Change{Kind: f.kind, In: f.in, Name: field.Name, To: field.Value})
		}
	}
	if all == nil {
		return nil
	}
	return []Variation{all}
}

func (f Failure) headers(in trace.Purpose) []Variation {
	headers := fields{trace.ChangeHeader, in, f.Control.Headers}
	variations := slices.Concat(headers.set("User-Agent", browserAgent), headers.set("Accept", "*/*"), headers.addAll("Origin", parse.Origin(f.Control.URL)))
	if mediaType := headers.sent.Get("Content-Type"); mediaType != "" {
		variations = append(variations, headers.set("Content-Type", mediaType+"; charset=utf-8")...)
	}
	return variations
}

func (f Failure) cacheKey() trace.Change {
	return trace.Change{Kind: trace.ChangeCacheKey, In: f.Control.Purpose, Name: "a query", To: "?mcpwalk=" + strings.ToLower(rand.Text()[:6])}
}

// redirectURIs spells the callback in the other usual ways. The last can never be reached, and shows whether loopback is refused as such.
func (f Failure) redirectURIs() []Variation {
	sent := cmp.Or(gjson.Get(f.Control.Body, "redirect_uris.0").Str, f.Known.Authorization.Param("redirect_uri"))
	uri := parse.URL(sent)
	if !parse.Loopback(uri.Hostname()) {
		return nil
	}
	otherHost := "localhost"
	if uri.Hostname() == otherHost {
		otherHost = "127.0.0.1"
	}
	var changes []trace.Change
	for _, spelling := range []string{
		strings.Replace(sent, uri.Hostname(), otherHost, 1),
		strings.Replace(sent, uri.Host, uri.Hostname(), 1),
		"https://mcpwalk.invalid/callback",
	} {
		changes = append(changes, trace.Change{Kind: trace.ChangeRedirectURI, In: trace.ForRegister, Name: "redirect URI", From: sent, To: spelling})
	}
	return each(changes...)
}

func (f Failure) registration() []Variation {
	members := fields{kind: trace.ChangeParameter, in: trace.ForRegister}
	for name, value := range gjson.Parse(f.Control.Body).ForEach {
		members.sent = append(members.sent, parse.Field{Name: name.Str, Value: value.String()})
	}
	return slices.Concat(
		members.set("token_endpoint_auth_method", oauth.AuthNone, oauth.AuthPost, oauth.AuthBasic),
		members.set("grant_types", `["authorization_code"]`, `["authorization_code","refresh_token"]`),
		members.dropEach("scope", "application_type", "token_endpoint_auth_method", "grant_types", "response_types"),
		members.set("application_type", "web"),
		members.addAll("scope", f.advertisedScopes(), "client_uri", "https://mcpwalk.invalid", "logo_uri", "https://mcpwalk.invalid/logo.png",
			"contacts", `["nobody@mcpwalk.invalid"]`, "software_id", "mcpwalk", "software_version", `"1"`),
		each(trace.Change{Kind: trace.ChangeEncoding, In: trace.ForRegister, From: wire.JSON, To: wire.Form}),
	)
}

// newClient comes before any variation that registers, since that also brings a new client.
func (f Failure) newClient() []Variation {
	if f.Known.Client == nil || f.Known.Client.Identity != trace.Registered {
		return nil
	}
	return each(trace.Change{Kind: trace.ChangeRenewal, In: trace.ForRegister, From: "this client", To: "a newly registered one"})
}

// newLogin comes before any variation that authorizes, since that also brings a new token.
func (f Failure) newLogin() []Variation {
	if f.Known.Authorization == nil {
		return nil
	}
	return each(trace.Change{Kind: trace.ChangeRenewal, In: trace.ForBrowser, From: "this token", To: "the token of a new login"})
}

// registeredAs registers the other kind of client.
func (f Failure) registeredAs() []Variation {
	if f.Known.Client == nil || f.Known.Client.Identity != trace.Registered {
		return nil
	}
	members := fields{trace.ChangeParameter, trace.ForRegister, parse.Pairs("token_endpoint_auth_method", f.Known.Client.AuthMethod)}
	return members.set("token_endpoint_auth_method", oauth.AuthPost, oauth.AuthNone)
}

func (f Failure) advertisedScopes() string {
	ofResource := cmp.Or(f.Known.Resource, &chain.Resource{}).Scopes
	return cmp.Or(strings.Join(ofResource, " "), strings.Join(f.Known.Server.List("scopes_supported"), " "))
}

func (f Failure) authorizationParams() fields {
	return fields{trace.ChangeParameter, trace.ForBrowser, parse.Query(f.Known.Authorization.URL)}
}

// grant varies what the token is asked for: the resource and the scopes.
func (f Failure) grant() []Variation {
	if f.Known.Authorization == nil {
		return nil
	}
	params := f.authorizationParams()
	resource, scopes := cmp.Or(params.sent.Get("resource"), f.Endpoint), strings.Fields(params.sent.Get("scope"))
	variations := params.set("resource", parse.OtherSlash(resource), f.Endpoint, parse.Origin(resource), "")
	const mostScopesToDrop = 4
	var scopeSets []string
	for _, scope := range slices.Backward(scopes[max(0, len(scopes)-mostScopesToDrop):]) {
		scopeSets = append(scopeSets, strings.Join(chain.Without(scopes, []string{scope}), " "))
	}
	everyScope := chain.Union(scopes, f.Known.Server.List("scopes_supported"))
	scopeSets = append(scopeSets, "", strings.Join(chain.Union(scopes, []string{"openid"}), " "), strings.Join(everyScope, " "))
	return slices.Concat(variations, params.set("scope", scopeSets...), params.addAll("audience", resource))
}

// authorization drops each parameter that is not required, and adds those that providers are known to demand.
func (f Failure) authorization() (variations []Variation) {
	params := f.authorizationParams()
	required := []string{"response_type", "client_id", "redirect_uri", "state", "code_challenge", "code_challenge_method", "resource", "scope"}
	for _, param := range params.sent {
		if !slices.Contains(required, param.Name) {
			variations = append(variations, params.dropEach(param.Name)...)
		}
	}
	return append(variations, params.addAll("nonce", rand.Text(), "response_mode", "query", "prompt", "consent", "access_type", "offline")...)
}

func (f Failure) tokenRequest() (variations []Variation) {
	form, client := fields{trace.ChangeParameter, trace.ForToken, parse.Form(f.Control.Body)}, f.Known.Client
	if client == nil {
		return nil
	}
	if client.Secret != "" {
		method := trace.Change{Kind: trace.ChangeAuthMethod, In: trace.ForToken, From: client.AuthMethod}
		for _, other := range []string{oauth.AuthPost, oauth.AuthBasic, oauth.AuthNone} {
			method.To = other
			variations = append(variations, each(method)...)
		}
	}
	asked := f.Known.Authorization
	return slices.Concat(variations,
		each(trace.Change{Kind: trace.ChangeEncoding, In: trace.ForToken, From: wire.Form, To: wire.JSON}),
		form.dropEach("resource", "redirect_uri", "scope"),
		form.addAll("client_id", client.ID, "scope", asked.Param("scope"), "redirect_uri", client.RedirectURI, "resource", asked.Param("resource"), "state", asked.Param("state")),
	)
}

func (f Failure) mcpRequest() []Variation {
	headers := fields{trace.ChangeHeader, trace.ForMCP, f.Control.Headers}
	variations := each(f.cacheKey())
	if f.Control.Call != nil && f.Control.Call.Challenge != nil {
		return slices.Concat(variations, f.newLogin(), f.grant(), f.headers(trace.ForMCP))
	}
	if f.Step == trace.StepConnect || f.Step == trace.StepSession {
		for _, version := range mcp.Versions[1:4] {
			variations = append(variations, Variation{{Kind: trace.ChangeProtocol, In: trace.ForMCP, From: "the newest version", To: version}})
		}
	}
	params := fields{trace.ChangeParameter, trace.ForMCP, parse.Pairs("_meta", gjson.Get(f.Control.RPC.Params, "_meta").Raw)}
	return slices.Concat(variations, f.headers(trace.ForMCP),
		headers.set("Accept", wire.JSON, "text/event-stream"), headers.dropEach("MCP-Protocol-Version", "Mcp-Session-Id"), params.dropEach("_meta"))
}
