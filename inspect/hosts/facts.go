package hosts

import (
	"cmp"
	"fmt"
	"strings"

	"mcpwalk/inspect/parse"
)

// FirstRequest names what the host sends first.
func (p *Profile) FirstRequest() string {
	if p.Handshake.Discovers {
		return "server/discover"
	}
	return cmp.Or(p.Handshake.Scout, "initialize")
}

// AuthMethod is the one that the host registers with.
func (p *Profile) AuthMethod() string { return cmp.Or(p.Login.Members.Get(methodMember), "unstated") }

// Callback is the redirect URI that the host authorizes with.
func (l Login) Callback() string { return cmp.Or(l.RedirectURI, l.RedirectURIs[0]) }

// Facts words the profile. A name repeats for each further line.
func (p *Profile) Facts() (facts parse.Fields) {
	add := func(name string, applies bool, values ...string) {
		for _, value := range values {
			if applies && value != "" {
				facts = append(facts, parse.Field{Name: name, Value: value})
			}
		}
	}
	talk, search, login := p.Handshake, p.Search, p.Login
	add("dials from", p.Cloud, "its vendor's cloud")
	add("first request", true, p.FirstRequest())
	add("User-Agent", true, fmt.Sprintf("%s; for OAuth, %s", talk.Agent, cmp.Or(login.Agent, "none")))
	add("handshake", true, talk.Protocol+", with the capabilities "+talk.Capabilities)
	add("handshake", talk.OmitsVersion, "no MCP-Protocol-Version header")
	add("discovery", true, "resource must be "+string(search.Match))
	add("discovery", search.OnlyPointer, "tries no other place when there is a pointer")
	add("discovery", search.Guess != NoGuess, "without metadata, guesses endpoints at "+string(search.Guess))
	for _, member := range login.Members {
		add("registration", true, member.Name+": "+member.Value)
	}
	add("registration", login.Documents != nil, "has a client metadata document, for "+strings.Join(login.Documents, " or "))
	add("redirect URIs", true, login.RedirectURIs...)
	var sources []string
	for _, source := range login.Scopes {
		sources = append(sources, string(source))
	}
	add("scope", true, strings.Join(sources, ", or else "))
	add("scope", login.Offline, "adds offline_access if the server lists it")
	add("authorization", true, fmt.Sprintf("a state of %d characters", len(login.State)), login.Params.Encode())
	add("authorization", login.Consent, "prompt=consent with offline_access")
	add("client secret", true, string(login.Secret))
	for _, oddity := range p.Refuses {
		add("stops if", true, Clause(oddity.Cause))
	}
	for _, oddity := range p.Unsure {
		add("not known if", true, Clause(oddity.Cause))
	}
	add("sources", true, p.Sources...)
	return facts
}
