package observe

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// factsBehind works out what the client knew when it sent a request, as far as no reply has shown that.
func (o *Observer) factsBehind(x *chain.Exchange) (facts trace.Facts) {
	known := o.record.State()
	switch x.Purpose {
	case trace.ForServer:
		if o.open.latest == nil {
			facts.Issuer = issuerAt(x.URL, known.Resource)
		}
	case trace.ForBrowser:
		facts.Client = unknownClient(known, parse.Query(x.URL), "")
		facts.Authorization = &trace.Authorization{URL: x.URL, Mode: "browser"}
	case trace.ForToken:
		facts.Client = unknownClient(known, parse.Form(x.Body), x.Headers.Get("Authorization"))
		presented := parse.Form(x.Body).Get("assertion")
		if presented != "" && (known.Assertion == nil || known.Assertion.Value != presented) {
			facts.Assertion = trace.NewAssertion(presented)
		}
	case trace.ForMCP, trace.ForStream:
		if token := x.PresentedToken(); token != "" && (known.Token == nil || known.Token.Access != token) {
			facts.Token = o.live.tokenFor(token)
		}
		if facts.Token != nil && facts.Token.Key == nil && x.PresentsBoundToken() {
			facts.Token = new(*facts.Token)
			facts.Token.Type, facts.Token.Key = trace.DPoP, known.KeyOf(x.Proof)
		}
	}
	return facts
}

// issuerAt is the issuer that the client had in mind when it looked at a URL.
func issuerAt(url string, resource *chain.Resource) *trace.Issuer {
	if resource == nil || len(resource.Servers) == 0 {
		return &trace.Issuer{URL: parse.Origin(url), Legacy: true}
	}
	chosen := slices.IndexFunc(resource.Servers, func(issuer string) bool {
		standard, _ := parse.ServerLocations(issuer)
		return slices.ContainsFunc(standard, func(l parse.Location) bool { return l.URL == url })
	})
	return &trace.Issuer{URL: resource.Servers[max(chosen, 0)]}
}

// unknownClient is the client that a request names, or nil if its registration has been seen.
func unknownClient(known chain.State, params parse.Fields, authorization string) *trace.Client {
	client := &trace.Client{
		ID: params.Get("client_id"), Secret: params.Get("client_secret"), RedirectURI: params.Get("redirect_uri"),
		AuthMethod: "none", Issuer: cmp.Or(known.Issuer, &trace.Issuer{}).URL, Identity: trace.PreRegistered,
	}
	if encoded, isBasic := strings.CutPrefix(authorization, "Basic "); isBasic {
		pair, _ := base64.StdEncoding.DecodeString(encoded) // A masked one gives no id.
		id, secret, _ := strings.Cut(string(pair), ":")
		client.ID, client.Secret, client.AuthMethod = parse.Unescape(id), parse.Unescape(secret), "client_secret_basic"
	} else if client.Secret != "" {
		client.AuthMethod = "client_secret_post"
	}
	if strings.HasPrefix(client.ID, "https://") {
		client.Identity = trace.MetadataDocument
	}
	registered := known.Client != nil && known.Client.Identity == trace.Registered && known.Client.ID == client.ID
	if client.ID == "" || registered {
		return nil
	}
	return client
}
