package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// pointerRules cover resource metadata that was not found.
func pointerRules() []Rule {
	return family(Rule{Step: trace.StepResourceMetadata, Owner: trace.MCPServer}, []Rule{{
		ID: "dead-pointer", Source: "RFC 9728 §5.1", Hints: vendors.RouteWellKnown,
		Summary: "The URL that the challenge names does not serve the resource metadata.",
		Fix:     "Serve the document at that URL, or name the one where it is. Behind a gateway, route /.well-known/ to the app too {hints}.",
		Needs:   needs{haltedOnReply, hasPointer}, Explains: ids{"resource-metadata-misplaced"},
		Check: func(e *evidence) *match {
			pointer := e.Challenge.Pointer()
			m := &match{Cause: fmt.Sprintf("The challenge points to %s, which answers %d.", pointer, e.Status), Seen: e.Answer, Expected: "200 with a JSON document"}
			if x := misplaced(e); x != nil {
				m.Seen, m.Expected = pointer, x.URL
				m.Fix = "The document is at " + x.URL + ". Name that in resource_metadata, or route the other URL to it."
			}
			return m
		},
	}, {
		ID: "resource-metadata-misplaced", Source: "RFC 9728 §3.1",
		Summary: "The resource metadata is at a URL where no client looks, and the challenge does not point to it.",
		Fix:     "The well-known part goes between the host and the path. Serve the document there, and name it in resource_metadata.",
		Needs:   needs{haltedOnReply}, Outranks: ids{"resource-missing", "resource-mismatch"},
		Check: func(e *evidence) *match {
			x := misplaced(e)
			if x == nil {
				return nil
			}
			return &match{Exchange: x, Seen: x.URL, Expected: standardResourceURL(e)}
		},
	}, {
		ID: "legacy-discovery", Severity: trace.Warning, Source: mcpDiscovery,
		Summary: "There is no resource metadata, so the walk took the legacy path of 2025-03-26. Newer clients may not.",
		Fix:     "Serve protected resource metadata and name it in the challenge.",
		Needs:   needs{finished, challenged, not(resourceKnown)},
	}})
}

func resourceRules() []Rule {
	shared := Rule{Step: trace.StepResourceMetadata, Owner: trace.MCPServer, Source: "RFC 9728 §3.3", Needs: needs{resourceKnown}}
	return family(shared, []Rule{{
		ID: "resource-missing", Source: "RFC 9728 §2",
		Harmless: always,
		Summary:  "The resource metadata has no resource field.",
		Fix:      `Add "resource" with the endpoint's full URL.`,
		Explains: ids{"resource-other-origin"},
		Check: func(e *evidence) *match {
			if e.Resource.Resource != "" {
				return nil
			}
			m := &match{Seen: diagnose.Clip(e.Resource.JSON, 200), Expected: `"resource": "` + parse.Address(e.Walk.Endpoint()) + `"`}
			if gjson.Get(e.Resource.JSON, "token_endpoint").Exists() {
				m.Fix = `This is authorization server metadata. Serve a resource document here, with "resource" and "authorization_servers".`
			}
			return m
		},
	}, {
		ID:    "resource-other-origin",
		Hints: vendors.PublicURL, Harmless: resourceIsRespelled,
		Summary: "The metadata's resource has another scheme, host or port than the endpoint: often the address behind a proxy.",
		Fix:     "Set the server's public base URL {hints}. If it takes the URL from each request, make it trust the proxy's X-Forwarded-Proto and X-Forwarded-Host. If both names are right, connect by the one in the metadata.",
		Needs:   needs{resourceIs(otherOrigin)}, Outranks: ids{"resource-fragment"}, Check: showOtherResource,
	}, {
		ID:      "resource-mismatch",
		Summary: "The metadata describes another path or query than the endpoint's.",
		Fix:     "Set resource to the endpoint's full URL. If that URL is the real endpoint, connect to it.",
		Needs:   needs{resourceIs(otherPathOrQuery)}, Outranks: ids{"resource-fragment"}, Check: showOtherResource,
	}, {
		ID: "resource-fragment", Source: "RFC 8707 §2",
		Harmless: always,
		Summary:  "The resource has a fragment, which authorization servers must refuse.",
		Fix:      "Remove the # and what follows it.",
		Outranks: ids{"no-authorization-server"},
		Check: func(e *evidence) *match {
			bare, _, hasFragment := strings.Cut(e.Resource.Resource, "#")
			if !hasFragment {
				return nil
			}
			return &match{Seen: e.Resource.Resource, Expected: bare}
		},
	}, {
		ID: "no-authorization-server", Source: mcpDiscovery,
		Summary: "The resource metadata names no authorization server.",
		Fix:     `Add "authorization_servers": ["<the issuer URL>"].`,
		Check: func(e *evidence) *match {
			if len(e.Resource.Servers) > 0 {
				return nil
			}
			return &match{Seen: diagnose.Clip(e.Resource.JSON, 200), Expected: "authorization_servers with at least one issuer"}
		},
	}, {
		ID: "resource-prefix", Severity: trace.Warning,
		Summary: "The resource is only the start of the endpoint's URL. Some clients demand that they are equal.",
		Fix:     "Set resource to the endpoint's full URL.",
		Needs:   needs{resourceIs(prefix)}, Check: showResource,
	}, {
		ID: "resource-spelling", Severity: trace.Warning,
		Summary: "The resource differs from the URL as given, by a slash, by case, by a default port or by a part of the query. Some clients compare them exactly.",
		Fix:     "Give clients the URL exactly as the metadata spells it.",
		Needs:   needs{resourceIs(equivalent), spelledOtherwise}, Check: showResource,
	}, {
		ID: "resource-bare-origin", Severity: trace.Info, Source: mcpAuth + ", Canonical Server URI",
		Summary: "The resource is a bare origin. Some clients' URL parsers add a slash to it, and then the audience differs.",
		Fix:     "Use a resource with a path, or accept both spellings at the authorization server and in the audience check.",
		Needs:   needs{func(e *evidence) bool { return e.Resource.Resource == parse.Origin(e.Walk.Endpoint()) }},
	}, {
		ID: "no-challenge", Severity: trace.Warning, Source: mcpErrors,
		Summary: "The server publishes OAuth metadata, yet no request was refused for lack of a token.",
		Fix:     "If its tools are meant to be protected, answer 401 to a call without a token. Only read-only calls were tried; --login compares one with and without a token.",
		Needs:   needs{not(challenged)},
		Check: func(e *evidence) *match {
			bare := failedWithoutToken(e)
			if bare == nil {
				return &match{}
			}
			m := replyOf(bare, "The server publishes OAuth metadata, yet a call without a token gets an error and no 401.")
			m.Expected = "401, if the error is for lack of a token"
			return m
		},
	}, {
		ID: "no-scope-hint", Severity: trace.Info, Source: mcpAuth + ", Scope Selection Strategy",
		Summary: "Neither the challenge nor the metadata names a scope, so clients ask for none. Entra and some other servers refuse that.",
		Fix:     "Put scope in the challenge and scopes_supported in the resource metadata.",
		Needs:   needs{func(e *evidence) bool { return len(resourceScopes(e)) == 0 }},
	}, {
		ID: "offline-access-on-resource", Severity: trace.Info, Source: mcpAuth + ", Refresh Tokens",
		Summary: "The resource lists offline_access, which is the authorization server's business.",
		Fix:     "List it in the authorization server's scopes_supported only.",
		Needs:   needs{func(e *evidence) bool { return slices.Contains(resourceScopes(e), "offline_access") }},
	}})
}

func resourceKnown(e *evidence) bool { return e.Resource != nil }

// resourceName is the name under which the MCP server knows itself.
func resourceName(e *evidence) string {
	if resourceKnown(e) {
		return e.Resource.Resource
	}
	return parse.Address(e.Walk.Endpoint())
}

// resourceScopes are those that the MCP server names, in its metadata or its challenge.
func resourceScopes(e *evidence) []string {
	return slices.Concat(cmp.Or(e.Resource, &chain.Resource{}).Scopes, e.Challenge.Scopes())
}

// fit says how the metadata's resource relates to the endpoint.
type fit int

const (
	otherOrigin fit = iota
	otherPathOrQuery
	prefix
	equivalent
)

func resourceIs(wanted fit) fact {
	return func(e *evidence) bool { return resourceFit(resourceAndEndpoint(e)) == wanted }
}

func resourceFit(resource, endpoint string) fit {
	path := func(raw string) string { return strings.TrimSuffix(parse.URL(raw).Path, "/") }
	// The endpoint may have more parameters, such as a key or an option, which do not say which resource it is.
	given := parse.Query(endpoint)
	lacksParam := slices.ContainsFunc(parse.Query(resource), func(param parse.Field) bool { return !slices.Contains(given, param) })
	switch {
	case parse.Origin(resource) != parse.Origin(endpoint):
		return otherOrigin
	case lacksParam:
		return otherPathOrQuery
	case path(resource) == path(endpoint):
		return equivalent
	case strings.HasPrefix(path(endpoint), path(resource)+"/"):
		return prefix
	}
	return otherPathOrQuery
}

// resourceAndEndpoint are the two URLs to compare. The endpoint keeps its query only if the resource has one.
func resourceAndEndpoint(e *evidence) (resource, endpoint string) {
	resource, endpoint = e.Resource.Resource, e.Walk.Endpoint()
	if parse.URL(resource).RawQuery == "" {
		return resource, parse.Address(endpoint)
	}
	return resource, endpoint
}

func resourceIsRespelled(e *evidence) bool {
	resource, endpoint := resourceAndEndpoint(e)
	// An application behind a TLS proxy names itself with http. The token still goes to the https endpoint alone.
	return respelled(strings.Replace(resource, "http://", "https://", 1), endpoint)
}

// respelled reports whether two URLs differ at most by a trailing slash, a default port or the case of the host.
func respelled(a, b string) bool {
	rest := func(raw string) string {
		return strings.TrimSuffix(parse.URL(raw).Path, "/") + "?" + parse.URL(raw).RawQuery
	}
	return parse.URL(a).Host != "" && parse.Origin(a) == parse.Origin(b) && rest(a) == rest(b)
}

func spelledOtherwise(e *evidence) bool {
	resource, endpoint := resourceAndEndpoint(e)
	addressDiffers := parse.Address(resource) != parse.Address(endpoint) && len(parse.URL(endpoint).Path) > 1
	return addressDiffers || parse.URL(resource).RawQuery != parse.URL(endpoint).RawQuery
}

func showResource(e *evidence) *match {
	resource, endpoint := resourceAndEndpoint(e)
	return &match{Seen: resource, Expected: endpoint}
}

func showOtherResource(e *evidence) *match {
	m := showResource(e)
	m.Cause = "The metadata's resource is " + m.Seen + ", but this server is " + m.Expected + "."
	return m
}
