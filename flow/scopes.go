package flow

import (
	"cmp"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

const offlineAccess = "offline_access"

// scopes chooses what the next login asks for.
type scopes struct {
	*link
	wanted []string // by a step-up or by the person, in place of any other choice

	former       []string // what the login that is being replaced had asked for
	formerIssuer string   // another issuer may not know those
}

// want sets the scopes of the next login. With none, they are chosen afresh.
func (s *scopes) want(scopes []string) { s.wanted, s.former = scopes, nil }

// choose follows the specification's scope selection, and says where the choice came from.
func (s *scopes) choose() (scopes []string, from string) {
	known := s.State()
	carriesOver := len(s.former) > 0 && s.formerIssuer == known.Issuer.URL
	switch {
	case s.wanted != nil:
		return s.wanted, "those wanted so far"
	case carriesOver && s.config.Scopes != nil:
		return s.former, "--scope, and any step-up since"
	case carriesOver:
		return chain.Union(s.former, known.Challenge.Scopes()), "the former login, and the challenge"
	case s.config.Scopes != nil:
		return *s.config.Scopes, "--scope"
	case len(known.Challenge.Scopes()) > 0:
		scopes, from = known.Challenge.Scopes(), "the challenge"
	case known.Resource != nil && len(known.Resource.Scopes) > 0:
		scopes, from = known.Resource.Scopes, "the resource's scopes_supported"
	default:
		return nil, "nothing names a scope"
	}
	offersRefresh := slices.Contains(known.Server.List("scopes_supported"), offlineAccess)
	if offersRefresh && s.config.Grant.NeedsBrowser() && !slices.Contains(scopes, offlineAccess) {
		return append(slices.Clone(scopes), offlineAccess), from + "; offline_access asks for a refresh token"
	}
	return scopes, from
}

// toRegister covers later step-ups too. Some servers let a client ask only for what it
// registered; others refuse a registration that names a scope which their metadata does not list.
func (s *scopes) toRegister() []string {
	known := s.State()
	wanted, _ := s.choose()
	listed := known.Server.List("scopes_supported")
	unlisted := func(scope string) bool { return len(listed) > 0 && !slices.Contains(listed, scope) }
	if len(wanted) == 0 || slices.ContainsFunc(wanted, unlisted) {
		return nil
	}
	return slices.DeleteFunc(chain.Union(wanted, cmp.Or(known.Resource, &chain.Resource{}).Scopes), unlisted)
}

// grantParams lists the parameters that say what the token is for, each with its origin.
func (s *scopes) grantParams() []trace.Note {
	known := s.State()
	scopes, from := s.choose()
	resource := trace.Note{Name: "resource", Value: s.endpoint(), From: "the endpoint's URL"}
	if s.config.Resource != nil {
		resource.Value, resource.From = *s.config.Resource, "--resource"
	} else if known.Resource != nil && known.Resource.Resource != "" {
		resource.Value, resource.From = known.Resource.Resource, "the resource metadata"
	}
	params := []trace.Note{{Name: "scope", Value: strings.Join(scopes, " "), From: from}, resource}
	if slices.Contains(scopes, offlineAccess) && known.Server.Field("id_token_signing_alg_values_supported").Exists() {
		params = append(params, trace.Note{Name: "prompt", Value: "consent", From: "OpenID Connect wants it with offline_access"})
	}
	params = slices.DeleteFunc(params, func(n trace.Note) bool { return s.config.Params.Has(n.Name) })
	for _, param := range s.config.Params {
		params = append(params, trace.Note{Name: param.Name, Value: param.Value, From: "--param"})
	}
	return params
}

// recordParams notes the parameters of a grant in the attempt, and returns them.
func (s *scopes) recordParams(a *attempt) []trace.Note {
	params := s.grantParams()
	for _, param := range params {
		a.Append(trace.Event{Note: &param})
	}
	return params
}
