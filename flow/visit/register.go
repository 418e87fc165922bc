package visit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
)

// register gets a client for a host. There are more hosts than clients may be registered, so those that are alike share one.
// A refusal costs nothing, and is followed by a smaller group, and then by the host's own request.
func (s *sender) register(r hosts.Request) *chain.Exchange {
	isPlanned := slices.ContainsFunc(s.planned, func(other hosts.Request) bool { return keyOf(other) == keyOf(r) })
	for _, likeness := range []func(hosts.Request) string{kindOfClient, kindAndSpelling} {
		if !isPlanned {
			break
		}
		joint := s.joint(r, likeness)
		if x := s.shared(joint, s.spendRegistration); x != nil && covers(x, r) {
			s.borrowed = redirectURIs(joint)[0] != redirectURIs(r)[0]
			return x
		}
	}
	return s.shared(r, s.spendRegistration)
}

func (s *sender) spendRegistration(r hosts.Request) (x *chain.Exchange) {
	if !s.Clients.Spend(func() *chain.Exchange {
		x = s.exchange(r)
		return x
	}) {
		s.incomplete = "the limit on registrations kept it from being tried"
	}
	return x
}

func redirectURIs(r hosts.Request) []string {
	return parse.Strings(gjson.Parse(r.Params.Get("redirect_uris")))
}

// kindOfClient is what a server may treat a client by, other than the exact port and path of its loopback redirect URI.
func kindOfClient(r hosts.Request) string {
	remote := slices.DeleteFunc(redirectURIs(r), func(uri string) bool { return parse.Loopback(parse.URL(uri).Hostname()) })
	members := r.Params
	return fmt.Sprint(r.URL, remote, members.Get("token_endpoint_auth_method"), members.Get("application_type"), members.Get("grant_types"))
}

func kindAndSpelling(r hosts.Request) string {
	return kindOfClient(r) + parse.URL(redirectURIs(r)[0]).Hostname()
}

// joint is one registration with every member, redirect URI and scope of the hosts that are like this one.
func (s *sender) joint(r hosts.Request, likeness func(hosts.Request) string) (joint hosts.Request) {
	var uris, scopes []string
	for _, other := range s.planned {
		if likeness(other) != likeness(r) {
			continue
		}
		if joint.URL == "" {
			joint = other
		}
		uris, scopes = chain.Union(uris, redirectURIs(other)), chain.Union(scopes, strings.Fields(other.Params.Get("scope")))
		if keyOf(other) != keyOf(joint) {
			joint.Params = joint.Params.With(other.Params...).With(parse.Pairs("redirect_uris", hosts.JSONList(uris), "scope", strings.Join(scopes, " "))...)
		}
	}
	return joint
}

// covers reports whether a reply gives a client that a host's own registration could have got.
func covers(x *chain.Exchange, r hosts.Request) bool {
	reply, _ := chain.OAuthReply(x.Response)
	kept := parse.Strings(reply.Get("redirect_uris"))
	return x.OK() && reply.Get("client_id").Exists() && (len(kept) == 0 || len(chain.Without(redirectURIs(r), kept)) == 0)
}
