package hosts

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// recordedName is the id too, so that a finding can name a profile that is in no list.
const recordedName = "the recorded client"

// FromRecording makes a profile that sends what another client was seen to. It takes no credential, name or client id from it.
// What was not seen is as the recognised host has it, or else as the first TypeScript SDK does.
func FromRecording(w *chain.Walk) (*Profile, error) {
	if !w.Foreign || len(w.Exchanges) == 0 {
		return nil, errors.New("it holds no request of another client; mcpwalk record --save FILE makes such a trace")
	}
	p := typeScript1()
	if known, err := Lookup(w.Host); err == nil {
		*p = *known
	} else {
		p.Shapes, p.Refuses = Shapes{}, nil // Nothing is known of what it refuses.
	}
	p.ID, p.Name, p.Basis, p.Cloud = recordedName, recordedName, Recorded, false
	if first := w.Exchanges[0]; first.Purpose == trace.ForStream && first.Method == http.MethodGet {
		p.Handshake.Scout = http.MethodGet
	}
	p.Handshake.Discovers = false
	for _, x := range w.Exchanges {
		p.learn(x)
	}
	if w.Latest(trace.StepRegister) == nil && p.Login.RedirectURI != "" {
		p.Login.RedirectURIs = []string{p.Login.RedirectURI}
	}
	return p, nil
}

// learn takes over what a request shows, so that of several alike the last one counts.
func (p *Profile) learn(x *chain.Exchange) {
	agent, accept := unmasked(x.Headers.Get("User-Agent")), unmasked(x.Headers.Get("Accept"))
	switch x.Purpose {
	case trace.ForMCP:
		p.Handshake.Agent, p.Handshake.Accept = agent, accept
		p.Handshake.learn(x)
	case trace.ForResource, trace.ForServer:
		p.Search.Headers = parse.Fields{}.With(parse.Pairs("User-Agent", agent, "Accept", accept, "MCP-Protocol-Version", x.Headers.Get("MCP-Protocol-Version"))...)
	case trace.ForRegister:
		p.Login.Agent = agent
		p.Login.learnRegistration(gjson.Parse(x.Body))
	case trace.ForBrowser:
		if query := parse.Query(x.URL); query.Has("response_type") && query.Has("client_id") {
			p.Login.learnAuthorization(query)
		}
	case trace.ForToken:
		p.Login.Agent, p.Login.TokenAccept = agent, accept
		p.Login.learnGrant(x)
	}
}

func unmasked(value string) string {
	if redact.MaskPattern().MatchString(value) {
		return ""
	}
	return value
}

func (h *Handshake) learn(x *chain.Exchange) {
	params := gjson.Parse(x.RPC.Params)
	h.ClientName = cmp.Or(unmasked(x.ClientInfo().Get("name").Str), h.ClientName)
	switch x.RPC.Method {
	case "server/discover":
		h.Discovers = true
	case "initialize":
		h.Protocol, h.Capabilities = cmp.Or(params.Get("protocolVersion").Str, h.Protocol), cmp.Or(params.Get("capabilities").Raw, "{}")
	default:
		h.OmitsVersion = !x.Headers.Has("MCP-Protocol-Version")
	}
}

func (l *Login) learnRegistration(document gjson.Result) {
	identifying := []string{"client_id", "client_secret", "client_name", "redirect_uris", "software_statement", "jwks", "jwks_uri", "contacts"}
	l.Members, l.RegisterScopes, l.AdaptsMethod, l.AdaptsGrants = nil, nil, false, false
	for name, value := range document.ForEach {
		if !slices.Contains(identifying, name.Str) {
			l.Members = l.Members.With(parse.Field{Name: name.Str, Value: unmasked(value.String())})
		}
	}
	if l.Members.Has("software_id") { // A server must not take this client for the recorded one.
		l.Members = l.Members.With(parse.Field{Name: "software_id", Value: "mcpwalk"})
	}
	if uris := parse.Strings(document.Get("redirect_uris")); len(uris) > 0 {
		l.RedirectURIs = uris
	}
	if !slices.Contains(l.RedirectURIs, l.RedirectURI) {
		l.RedirectURI = ""
	}
}

func (l *Login) learnAuthorization(query parse.Fields) {
	ofOneLogin := []string{"response_type", "client_id", "redirect_uri", "state", "code_challenge", "code_challenge_method", "dpop_jkt"}
	l.Params, l.Scopes, l.Consent = nil, nil, false
	for _, param := range query {
		if !slices.Contains(ofOneLogin, param.Name) {
			l.Params = l.Params.With(parse.Field{Name: param.Name, Value: unmasked(param.Value)})
		}
	}
	l.State = cmp.Or(unmasked(query.Get("state")), l.State)
	l.RedirectURI = unmasked(query.Get("redirect_uri"))
}

func (l *Login) learnGrant(x *chain.Exchange) {
	form := parse.Form(x.Body)
	l.Proves = x.Proof != nil
	switch {
	case x.Headers.Has("Authorization"):
		l.Secret = BasicByDefault
	case form.Has("client_secret"):
		l.Secret = InBody
	}
	if form.Has("code") {
		l.Params = l.Params.With(parse.Field{Name: "resource", Value: cmp.Or(unmasked(form.Get("resource")), l.Params.Get("resource"))})
		l.RedirectURI = cmp.Or(unmasked(form.Get("redirect_uri")), l.RedirectURI)
	}
}
