package hosts

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Claude's and Claude Code's patience.
const (
	oauthLimit   = 10 * time.Second
	refreshLimit = 30 * time.Second
	connectLimit = 30 * time.Second
)

// evidence is a walk with what one pass over its exchanges shows.
type evidence struct {
	*chain.Walk
	findings []trace.Finding
	host     host // the one that is being predicted

	addresses         []netip.Addr // of the endpoint
	endpointRedirects []trace.RedirectReason
	refusedAgents     []string
	tokenAccepted     bool // a token from a login was taken
	givenCredentials  bool
	slowOAuth         bool
	slowConnect       bool
	neededScope       bool
	lostSession       bool
}

func gather(w *chain.Walk) *evidence {
	e := &evidence{Walk: w, findings: w.Findings()}
	e.addAddresses(parse.URL(w.URL).Hostname())
	for _, x := range w.Exchanges {
		a := w.Attempt(x.Attempt)
		if !x.Done || a.Superseded || a.Edited {
			continue
		}
		switch x.Purpose {
		case trace.ForMCP:
			e.readMCP(x, a)
		case trace.ForResource, trace.ForServer, trace.ForRegister, trace.ForToken:
			limit := oauthLimit
			if x.Step == trace.StepRefresh {
				limit = refreshLimit
			}
			e.slowOAuth = e.slowOAuth || x.Response.Timing.Total > limit
		case trace.ProbeAgent:
			if refused(x) {
				e.refusedAgents = append(e.refusedAgents, x.Headers.Get("User-Agent"))
			}
		}
	}
	e.tokenAccepted = e.tokenAccepted && w.TokenPassed()
	return e
}

func (e *evidence) addAddresses(texts ...string) {
	for _, text := range texts {
		if addr, err := netip.ParseAddr(text); err == nil && !slices.Contains(e.addresses, addr) {
			e.addresses = append(e.addresses, addr)
		}
	}
}

func (e *evidence) readMCP(x *chain.Exchange, a *chain.Attempt) {
	r, token := x.Response, a.State.Token
	if !r.Peer.Proxied {
		e.addAddresses(r.Peer.Resolved...)
	}
	if r.Redirect != nil && !slices.Contains(e.endpointRedirects, r.Redirect.Reason) {
		e.endpointRedirects = append(e.endpointRedirects, r.Redirect.Reason)
	}
	if x.Call == nil {
		return
	}
	loggedIn := token != nil && token.Source != trace.FromUser && x.Headers.Has("Authorization")
	e.tokenAccepted = e.tokenAccepted || loggedIn && x.Call.Ending == trace.CallOK
	e.givenCredentials = e.givenCredentials || !loggedIn && slices.ContainsFunc(x.Headers, isCredential)
	e.slowConnect = e.slowConnect || x.Step != trace.StepCall && r.Timing.Total > connectLimit
	e.neededScope = e.neededScope || x.Call.Ending == trace.CallNeedsScope && r.Status == http.StatusForbidden
	e.lostSession = e.lostSession || r.Status == http.StatusNotFound && x.Headers.Has("Mcp-Session-Id")
}

func isCredential(header parse.Field) bool {
	return strings.EqualFold(header.Name, "Authorization") ||
		strings.Contains(header.Value, "[") && redact.MaskPattern().MatchString(header.Value)
}

// refused reports whether a probe met a filter, not the server's usual answer to a first request.
func refused(x *chain.Exchange) bool {
	status := x.Response.Status
	return status == 0 || status > http.StatusUnauthorized && !x.Response.Headers.Has("WWW-Authenticate")
}

func (e *evidence) found(rules ...string) bool {
	return slices.ContainsFunc(e.findings, func(f trace.Finding) bool { return slices.Contains(rules, f.Rule) })
}

func (e *evidence) endpointRedirected(reasons ...trace.RedirectReason) bool {
	return slices.ContainsFunc(e.endpointRedirects, func(r trace.RedirectReason) bool { return slices.Contains(reasons, r) })
}

func (e *evidence) private() bool {
	return parse.Loopback(parse.URL(e.URL).Hostname()) || len(e.addresses) > 0 && !slices.ContainsFunc(e.addresses, parse.Public)
}

func (e *evidence) onlyPublicIPv4() bool {
	return !slices.ContainsFunc(e.addresses, func(a netip.Addr) bool { return !parse.Public(a) }) &&
		slices.ContainsFunc(e.addresses, func(a netip.Addr) bool { return a.Unmap().Is4() })
}

// perToolLogin reports whether a challenge in a result has all that ChatGPT asks of it.
func (e *evidence) perToolLogin() bool {
	declares := func(tool chain.Tool) bool { return slices.Contains(tool.Schemes, "oauth2") }
	return e.Resource != nil && e.Tools != nil && slices.ContainsFunc(e.Tools.List, declares) &&
		e.Challenge.Param("error") != "" && e.Challenge.Param("error_description") != ""
}

func (e *evidence) defaultEndpointsWorked() bool {
	return e.Server != nil && e.Server.Guessed && e.Token != nil
}

func (e *evidence) issuerDiffersBySlash() bool {
	i := slices.IndexFunc(e.findings, func(f trace.Finding) bool { return f.Rule == "issuer-mismatch" })
	return i >= 0 && strings.TrimRight(e.findings[i].Seen, "/") == strings.TrimRight(e.findings[i].Expected, "/")
}

func (e *evidence) hasMetadata() bool { return e.Server != nil && !e.Server.Guessed }

func (e *evidence) offersRegistration() bool { return e.Server.Text("registration_endpoint") != "" }

func (e *evidence) offersDocuments() bool {
	return e.Server.Field("client_id_metadata_document_supported").Bool()
}

// onlyDocuments reports whether a client metadata document is the one open way to a client id.
func (e *evidence) onlyDocuments() bool {
	return e.offersDocuments() && (!e.offersRegistration() || e.found("registration-closed"))
}

func (e *evidence) listsAuthMethod(method string) bool {
	return slices.Contains(e.Server.List("token_endpoint_auth_methods_supported"), method)
}

func (e *evidence) manualOnly() bool {
	return e.hasMetadata() && !e.offersRegistration() && !e.offersDocuments()
}

func (e *evidence) givenClient() bool {
	return e.Client != nil && e.Client.Identity == trace.PreRegistered
}

func (e *evidence) promisesIss() bool {
	return e.Server.Field("authorization_response_iss_parameter_supported").Bool()
}

func (e *evidence) offlineAccessUnused() bool {
	return slices.Contains(e.Server.List("scopes_supported"), "offline_access") &&
		!slices.Contains(strings.Fields(e.Authorization.Param("scope")), "offline_access")
}
