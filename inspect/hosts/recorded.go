package hosts

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// FromRecording is the profile of the client in a recording. It sends what that client sent, and is unsure of what it would refuse.
func FromRecording(w *chain.Walk) (*Profile, error) {
	seen := Observe(w)
	if seen.first == nil {
		return nil, errors.New("the recording has no MCP request")
	}
	p := documented("recorded", "The recorded client", seen.first.Headers.Get("User-Agent"), "the recording")
	p.Basis, p.Login.RedirectURIs = Recorded, []string{anyPort}
	p.Handshake.Accept, p.Handshake.Discovers = seen.first.Headers.Get("Accept"), seen.first.RPC.Method == "server/discover"
	if x := seen.Replies["initialize"]; x != nil {
		params := gjson.Parse(x.RPC.Params)
		p.Handshake.Protocol = cmp.Or(params.Get("protocolVersion").Str, p.Handshake.Protocol)
		p.Handshake.Capabilities = cmp.Or(params.Get("capabilities").Raw, "{}")
		p.Handshake.ClientName, p.Version = params.Get("clientInfo.name").Str, params.Get("clientInfo.version").Str
	}
	if x := seen.Replies["tools/list"]; x != nil {
		p.Handshake.OmitsVersion = !x.Headers.Has("MCP-Protocol-Version")
	}
	if x := seen.Counterpart(Request{Purpose: trace.ForServer}); x != nil {
		p.Search.Headers = only(x.Headers, "User-Agent", "Accept", "MCP-Protocol-Version")
	}
	if x := seen.Replies[string(trace.ForRegister)]; x != nil {
		p.Login.copyRegistration(x)
	}
	if seen.Authorization != nil {
		p.Login.copyAuthorization(parse.Query(seen.Authorization.URL), seen.State)
	}
	if x := seen.Replies[string(trace.ForToken)]; x != nil {
		p.Login.Agent, p.Login.TokenAccept = x.Headers.Get("User-Agent"), x.Headers.Get("Accept")
		if parse.Form(x.Body).Has("client_secret") {
			p.Login.Secret = InBody
		}
	}
	return p, nil
}

func only(fields parse.Fields, names ...string) (kept parse.Fields) {
	for _, name := range names {
		kept = kept.With(parse.Field{Name: name, Value: fields.Get(name)})
	}
	return kept
}

func (l *Login) copyRegistration(x *chain.Exchange) {
	l.Agent, l.Members = x.Headers.Get("User-Agent"), nil
	body := gjson.Parse(x.Body)
	for name, value := range body.ForEach {
		if !slices.Contains([]string{"client_name", "redirect_uris", "scope", "software_statement"}, name.Str) {
			l.Members = append(l.Members, parse.Field{Name: name.Str, Value: value.String()})
		}
	}
	if uris := parse.Strings(body.Get("redirect_uris")); len(uris) > 0 {
		l.RedirectURIs = uris
	}
	if !body.Get("scope").Exists() {
		l.RegisterScopes = nil
	}
}

func (l *Login) copyAuthorization(params parse.Fields, known chain.State) {
	l.RedirectURI, l.State = params.Get("redirect_uri"), params.Get("state")
	l.RedirectURIs = chain.Union(l.RedirectURIs, strings.Fields(l.RedirectURI))
	scopes := strings.Fields(params.Get("scope"))
	l.Offline, l.Scopes = slices.Contains(scopes, offlineAccess), nil
	for _, source := range []ScopeSource{OfChallenge, OfResource, OfServer} {
		from := l.scopes([]ScopeSource{source}, known)
		if l.Scopes == nil && len(scopes) > 0 && len(from) == len(scopes) && len(chain.Without(scopes, from)) == 0 {
			l.Scopes = []ScopeSource{source}
		}
	}
	madeAfresh := []string{"response_type", "client_id", "redirect_uri", "code_challenge", "code_challenge_method", "state", "resource", "id_token_hint", "login_hint"}
	l.Params = slices.DeleteFunc(slices.Clone(params), func(param parse.Field) bool {
		return slices.Contains(madeAfresh, param.Name) || param.Name == "scope" && l.Scopes != nil
	})
}
