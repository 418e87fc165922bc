package hosts

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	// ClientName is what every registration is made under, so that no server takes it for the host's.
	ClientName = "mcpwalk host check"

	offlineAccess = "offline_access"
	byBasic       = "client_secret_basic"
	byPost        = "client_secret_post"
	methodsField  = "token_endpoint_auth_methods_supported"
)

func (v *Visitor) logIn() *trace.Obstacle {
	for _, step := range []func() *trace.Obstacle{v.register, v.authorize, v.redeem} {
		stop := step()
		switch {
		case stop != nil && stop.Refused:
			return v.blame(stop)
		case stop != nil:
			return stop
		case v.blind:
			return nil
		}
	}
	return nil
}

func (l Login) scopes(sources []ScopeSource, known chain.State) (scopes []string) {
	listed := known.Server.List("scopes_supported")
	for _, source := range sources {
		switch {
		case len(scopes) > 0:
		case source == OfChallenge:
			scopes = known.Challenge.Scopes()
		case source == OfResource && known.Resource != nil:
			scopes = known.Resource.Scopes
		case source == OfServer:
			scopes = listed
		case source == OfOpenID:
			scopes = strings.Fields(string(source))
		}
	}
	if l.Offline && len(scopes) > 0 && slices.Contains(listed, offlineAccess) {
		return chain.Union(scopes, []string{offlineAccess})
	}
	return scopes
}

// JSONList writes a member of a registration.
func JSONList(values []string) string {
	encoded, _ := json.Marshal(values) // Strings always encode.
	return string(encoded)
}

// Registration lists the members of the host's registration with a server.
func (l Login) Registration(known chain.State) parse.Fields {
	members := l.Members.With(parse.Pairs(
		"client_name", ClientName, "redirect_uris", JSONList(l.RedirectURIs), "scope", cmp.Or(l.Members.Get("scope"), strings.Join(l.scopes(l.RegisterScopes, known), " ")))...)
	if methods := known.Server.List(methodsField); l.AdaptsMethod && !slices.Contains(methods, "none") {
		members = members.With(parse.Pairs(methodMember, cmp.Or(firstListed(methods, byPost, byBasic), "none"))...)
	}
	if listed := known.Server.List("grant_types_supported"); l.AdaptsGrants && len(listed) > 0 {
		unknown := chain.Without(listed, parse.Strings(gjson.Parse(members.Get("grant_types"))))
		members = members.With(parse.Pairs("grant_types", JSONList(chain.Without(listed, unknown)))...)
	}
	return members
}

func firstListed(listed []string, wanted ...string) string {
	if i := slices.IndexFunc(wanted, func(w string) bool { return slices.Contains(listed, w) }); i >= 0 {
		return wanted[i]
	}
	return ""
}

// Grant lists the parameters of the host's authorization request that do not depend on its client.
func (l Login) Grant(known chain.State, endpoint string) parse.Fields {
	scopes, resource := l.scopes(l.Scopes, known), ""
	switch {
	case l.Params.Has("resource"):
		resource = l.Params.Get("resource")
	case known.Resource != nil:
		resource = known.Resource.Resource
	case l.AlwaysResource:
		resource = endpoint
	}
	if l.SlashesOrigin && resource != "" && parse.URL(resource).Path == "" {
		resource += "/"
	}
	params := parse.Pairs("state", freshState(l.State), "scope", strings.Join(scopes, " "), "resource", resource)
	if l.Consent && slices.Contains(scopes, offlineAccess) {
		params = append(params, parse.Pairs("prompt", "consent")...)
	}
	return l.Params.With(parse.Fields{}.With(params...)...)
}

// freshState keeps a sample's length and form, and makes its end random.
func freshState(sample string) string {
	random := strings.ToLower(rand.Text())[:min(20, len(sample))]
	return sample[:len(sample)-len(random)] + random
}

// RegistrationRequest is what the host will register with, after Discover. It has no URL if the host will not.
func (v *Visitor) RegistrationRequest() Request {
	if v.known.Server == nil {
		return Request{}
	}
	login := v.Login
	if uri := v.changedTo(trace.ChangeRedirectURI); uri != "" {
		login.RedirectURIs = []string{uri}
	}
	return Request{
		Purpose: trace.ForRegister, Method: http.MethodPost, URL: v.known.Server.Text("registration_endpoint"), Params: login.Registration(v.known),
		Headers: parse.Pairs("User-Agent", login.Agent, "Accept", "*/*", "Content-Type", "application/json"), Brief: true,
	}
}

// standIn is the walk's own exchange, if it went to the same place.
func (v *Visitor) standIn(r Request) *chain.Exchange {
	if x := v.Seen.Replies[string(r.Purpose)]; x != nil && x.OK() && parse.SamePlace(x.URL, r.URL) {
		return x
	}
	return nil
}

func (v *Visitor) register() *trace.Obstacle {
	const step = trace.StepRegister
	server, r := v.known.Server, v.RegistrationRequest()
	offersDocuments := server.Field("client_id_metadata_document_supported").Bool()
	usesDocument := offersDocuments && firstListed(server.List(methodsField), v.Login.Documents...) != ""
	if r.URL == "" {
		return v.withoutRegistration(offersDocuments, usesDocument)
	}
	x := v.ask(step, r, v.standIn(r))
	if x == nil {
		return v.untriedGuess()
	}
	reply, _ := chain.OAuthReply(x.Response)
	if !x.OK() || reply.Get("client_id").String() == "" {
		o := refused(step, "The registration", x)
		hasPrivateScheme := slices.ContainsFunc(v.Login.RedirectURIs, func(uri string) bool { return !strings.HasPrefix(uri, "http") })
		switch {
		case usesDocument:
			o.Refused, o.Unsure, o.Cause = false, true, "The registration is refused, and its client metadata document cannot be tried."
		case hasPrivateScheme && slices.Contains(v.Unsure, PrivateScheme):
			o.Refused, o.Unsure, o.Cause = false, true, "The registration is refused, and sources differ on its redirect URIs."
		}
		return o
	}
	if v.sent() {
		v.known.Client = &trace.Client{ID: reply.Get("client_id").String(), Secret: reply.Get("client_secret").Str, AuthMethod: reply.Get(methodMember).Str}
	}
	flaw := v.read(step, "the registration reply", x, v.replyTo(r, x), func(s Shapes) Shape { return s.Client })
	if flaw != nil {
		flaw.Rule = "sloppy-registration-reply"
	}
	return cmp.Or(v.checkOAuth(step, r.URL, x), flaw)
}

// replyTo is the registration reply as this host would get it. A shared or borrowed one echoes other members than the host sends.
func (v *Visitor) replyTo(r Request, x *chain.Exchange) gjson.Result {
	members := map[string]json.RawMessage{}
	if json.Unmarshal([]byte(x.Response.Body), &members) != nil {
		return gjson.Result{}
	}
	own := cmp.Or(v.standIn(r), x)
	for _, name := range []string{"client_uri", "software_id", "software_version"} {
		asked := gjson.Get(x.Body, name).Exists()
		if asked == r.Params.Has(name) {
			continue
		}
		delete(members, name)
		if unasked := gjson.Get(own.Response.Body, name); asked && unasked.Exists() {
			members[name] = json.RawMessage(unasked.Raw)
		}
	}
	encoded, _ := json.Marshal(members) // They were JSON before.
	return gjson.ParseBytes(encoded)
}

// untriedGuess judges guessed endpoints by the true ones. Any other registration that was not tried leaves the rest unseen.
func (v *Visitor) untriedGuess() *trace.Obstacle {
	guessed, actual := v.known.Server, v.Seen.Server
	if guessed.Guessed && guessed.Text("registration_endpoint") != actual.Text("registration_endpoint") {
		return v.blame(obstacle(trace.StepRegister, nil, "The guess that "+guessed.Text("registration_endpoint")+" registers clients is likely to fail.", ""))
	}
	return nil
}

func (v *Visitor) withoutRegistration(offersDocuments, usesDocument bool) *trace.Obstacle {
	const step = trace.StepRegister
	o := obstacle(step, nil, "The server registers no client, so a client id must be entered by hand.", "Offer dynamic registration.")
	o.Rule = "manual-client-only"
	switch client := v.Seen.Client; {
	case usesDocument:
		return nil
	case offersDocuments && slices.Contains(v.Unsure, OnlyDocuments):
		return v.meet(step, OnlyDocuments, true, nil)
	case offersDocuments:
		o.Cause = OnlyDocuments.Cause
	case client != nil && client.Identity == trace.PreRegistered:
		o.Unsure, o.Cause = true, "needs an entered client id that lists its redirect URI"
	}
	return o
}

func (v *Visitor) authorize() *trace.Obstacle {
	const step = trace.StepAuthorize
	endpoint := v.known.Server.Text("authorization_endpoint")
	metadata := &chain.Exchange{ID: v.known.Server.Exchange}
	if stop := v.meet(step, AuthorizeQuery, parse.URL(endpoint).RawQuery != "", metadata); stop != nil {
		return stop
	}
	var x *chain.Exchange
	verifier := oauth2.GenerateVerifier()
	if client := v.known.Client; client != nil {
		redirectURI := cmp.Or(v.changedTo(trace.ChangeRedirectURI), v.Login.Callback())
		params := parse.Pairs("response_type", "code", "client_id", client.ID, "redirect_uri", redirectURI,
			"code_challenge", oauth2.S256ChallengeFromVerifier(verifier), "code_challenge_method", "S256")
		x = v.ask(step, Request{
			Purpose: trace.ForBrowser, Method: http.MethodGet, URL: endpoint,
			Params: append(params, v.Login.Grant(v.known, v.Seen.Endpoint)...),
		}, nil)
	}
	if x == nil || x.ReadCallback() == nil && awaitsPerson(x) {
		return v.checkCallback(v.Seen.Callback, nil)
	}
	callback, asked := x.ReadCallback(), v.Requests[trace.ForBrowser].Params
	if callback == nil {
		return refused(step, "The authorization request", x)
	}
	params := callback.Params()
	switch {
	case params.Has("error") || !params.Has("code"):
		o := refused(step, "The authorization request", x)
		o.Cause = "The authorization request comes back with " + cmp.Or(params.Get("error"), "no code") + "."
		o.Sees = strings.TrimSpace(params.Get("error") + " " + params.Get("error_description"))
		return o
	case params.Get("state") != asked.Get("state") && !v.Login.IgnoresState:
		return v.changedState(asked.Get("state"), params.Get("state"), x)
	}
	v.known.Callback, v.known.Authorization = callback, &trace.Authorization{URL: "?" + asked.Encode(), Verifier: verifier}
	return v.checkCallback(callback, x)
}

func awaitsPerson(x *chain.Exchange) bool {
	return x.OK() && !vendors.ErrorPage.In(strings.ToLower(diagnose.Words(x)))
}

func (v *Visitor) changedState(sent, got string, x *chain.Exchange) *trace.Obstacle {
	cause := cmp.Or(StateDamage(sent, got), "The callback's state is changed.")
	o := obstacle(trace.StepAuthorize, x, cause, "Return state exactly as it came, at any length, and encode it once.")
	o.Sees = StateMessage(v.ID)
	return o
}

func (v *Visitor) checkCallback(callback *trace.Callback, x *chain.Exchange) *trace.Obstacle {
	const step = trace.StepAuthorize
	if callback == nil {
		return nil
	}
	server, iss := v.known.Server, callback.Params().Get("iss")
	promised := server.Field("authorization_response_iss_parameter_supported").Bool()
	return cmp.Or(
		v.meet(step, IssMissing, promised && iss == "", x),
		v.meet(step, IssWrong, iss != "" && iss != server.Text("issuer") && !server.Guessed, x),
		v.meet(step, IssUnannounced, iss != "" && !promised, x))
}

// AuthMethod is how the host authenticates a client, whose AuthMethod is what the registration reply said.
func (l Login) AuthMethod(client trace.Client, listed []string) string {
	registered := client.AuthMethod
	isUsable := slices.Contains([]string{byBasic, byPost, "none"}, registered) && (len(listed) == 0 || slices.Contains(listed, registered))
	switch {
	case l.Secret == BasicByDefault && registered != byPost && registered != "none":
		return byBasic
	case client.Secret == "":
		return "none"
	case l.Secret == OnlyRegistered, l.Secret == Negotiated && isUsable:
		return registered
	case l.Secret == InBody, l.Secret == BasicByDefault:
		return byPost
	}
	return cmp.Or(firstListed(listed, byBasic, byPost), byBasic)
}

func (v *Visitor) tokenRequest() Request {
	client, asked := v.known.Client, v.known.Authorization
	r := Request{
		Purpose: trace.ForToken, Method: http.MethodPost, URL: v.known.Server.Text("token_endpoint"),
		Headers: parse.Pairs("User-Agent", v.Login.Agent, "Accept", v.Login.TokenAccept, "Content-Type", "application/x-www-form-urlencoded"),
		Params: parse.Fields{}.With(parse.Pairs("grant_type", "authorization_code", "code", v.known.Callback.Params().Get("code"), "code_verifier", asked.Verifier,
			"redirect_uri", asked.Param("redirect_uri"), "resource", asked.Param("resource"), "client_id", client.ID)...),
	}
	switch cmp.Or(v.changedTo(trace.ChangeAuthMethod), v.Login.AuthMethod(*client, v.known.Server.List(methodsField))) {
	case byPost:
		r.Params = r.Params.With(parse.Pairs("client_secret", client.Secret)...)
	case byBasic:
		credentials := url.QueryEscape(client.ID) + ":" + url.QueryEscape(client.Secret)
		if v.Login.Secret == Negotiated { // The TypeScript SDKs do not escape them.
			credentials = client.ID + ":" + client.Secret
		}
		r.Headers = r.Headers.With(parse.Pairs("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(credentials)))...)
		if v.Login.Secret != OnlyRegistered {
			r.Params = r.Params.With(parse.Field{Name: "client_id"})
		}
	}
	return r
}

func (v *Visitor) redeem() *trace.Obstacle {
	const step = trace.StepToken
	r := Request{Purpose: trace.ForToken, URL: v.known.Server.Text("token_endpoint")}
	if v.known.Callback != nil && !v.Login.Proves { // For a client with proofs, the walk's own token stands in.
		r = v.tokenRequest()
	}
	x := v.ask(step, r, v.standIn(r))
	if x == nil {
		v.known.Token = v.Seen.Token
		v.blind = v.Seen.Token == nil
		return nil
	}
	reply, isForm := chain.OAuthReply(x.Response)
	access := reply.Get("access_token").Str
	if !x.OK() || access == "" && !x.BodyMissing {
		return refused(step, "The token request", x)
	}
	v.known.Token = v.Seen.Token
	if v.sent() {
		v.known.Token = &trace.Token{Access: access}
	}
	stop := cmp.Or(v.checkOAuth(step, r.URL, x), v.meet(step, TokenNot200, !isStatus(x, http.StatusOK), x), v.meet(step, TokenAsForm, isForm, x))
	if stop != nil || isForm {
		return stop
	}
	flaw := v.read(step, "the token reply", x, reply, func(s Shapes) Shape { return s.Token })
	if flaw != nil {
		flaw.Rule = TokenAsForm.Rule
	}
	return flaw
}
