package hosts

import (
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Changes makes the walk's own requests like the host's, as far as what is known allows. The redirect URIs are left to the walk.
func (p *Profile) Changes(known chain.State, endpoint string) (changes []trace.Change) {
	set := func(kind trace.ChangeKind, in trace.Purpose, fields parse.Fields, names ...string) {
		for _, field := range fields {
			names = chain.Union(names, []string{field.Name})
		}
		for _, name := range names {
			changes = append(changes, trace.Change{Kind: kind, In: in, Name: name, To: fields.Get(name)})
		}
	}
	talk := parse.Pairs("User-Agent", p.Handshake.Agent, "Accept", p.Handshake.Accept)
	if p.Handshake.OmitsVersion && !known.Session.IsModern() {
		talk = append(talk, parse.Field{Name: "MCP-Protocol-Version"})
	}
	set(trace.ChangeHeader, trace.ForMCP, talk)
	set(trace.ChangeHeader, trace.ForResource, p.Search.Headers, "User-Agent", "Accept")
	set(trace.ChangeHeader, trace.ForServer, p.Search.Headers, "User-Agent", "Accept")
	set(trace.ChangeHeader, trace.ForRegister, parse.Pairs("User-Agent", p.Login.Agent), "User-Agent")
	set(trace.ChangeHeader, trace.ForToken, parse.Pairs("User-Agent", p.Login.Agent, "Accept", p.Login.TokenAccept), "User-Agent", "Accept")
	members := p.Login.Registration(known).With(parse.Field{Name: "redirect_uris"})
	set(trace.ChangeParameter, trace.ForRegister, members, "application_type", "grant_types", "response_types", methodMember, "scope")
	set(trace.ChangeParameter, trace.ForBrowser, p.Login.Grant(known, endpoint), "scope", "resource", "prompt")
	if client := known.Client; client != nil && client.Identity == trace.Registered {
		method := p.Login.AuthMethod(*client, known.Server.List(methodsField))
		changes = append(changes, trace.Change{Kind: trace.ChangeAuthMethod, In: trace.ForToken, To: method})
	}
	return changes
}
