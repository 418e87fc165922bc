package rules

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const routeIt = "Route this path to the application. Some proxies, such as Caddy, answer 200 for a path that has no route."

var metadataSteps = []trace.Step{trace.StepResourceMetadata, trace.StepServerMetadata}

// elsewhere is a document that a failed search turned up where clients do not look.
func (e *evidence) elsewhere() *chain.Exchange {
	if e.attempt.Step == trace.StepServerMetadata {
		return e.first(trace.ProbeServer, func(x *chain.Exchange) bool { return chain.ReadServer(x).Text("issuer") != "" })
	}
	return e.first(trace.ProbeResource, func(x *chain.Exchange) bool { return chain.ReadServer(x).Text("resource") != "" })
}

// onMetadata cites whichever RFC governs the step's document. Both number these sections alike.
func onMetadata(section string, check func(*evidence) *hit) func(*evidence) *hit {
	return func(e *evidence) *hit {
		h := check(e)
		if h != nil && e.attempt.Step == trace.StepServerMetadata {
			h.source = "RFC 8414 §" + section
		}
		return h
	}
}

func onResource(check func(e *evidence, r *chain.Resource) *hit) func(*evidence) *hit {
	return func(e *evidence) *hit {
		if e.Resource == nil {
			return nil
		}
		return check(e, e.Resource)
	}
}

// fit says how the metadata's resource relates to the endpoint.
type fit int

const (
	otherOrigin fit = iota
	otherPath
	otherQuery
	prefix
	exact
)

func resourceFit(resource, endpoint string) fit {
	path := func(raw string) string { return strings.TrimSuffix(parse.URL(raw).Path, "/") }
	samePath, above := path(resource) == path(endpoint), strings.HasPrefix(path(endpoint), path(resource)+"/")
	switch {
	case parse.Origin(resource) != parse.Origin(endpoint):
		return otherOrigin
	case !samePath && !above:
		return otherPath
	case !queryWithin(resource, endpoint):
		return otherQuery
	case above:
		return prefix
	}
	return exact
}

// queryWithin reports whether the endpoint has each of the resource's parameters.
// It may have more, such as a key or an option, which do not say which resource it is.
func queryWithin(resource, endpoint string) bool {
	given := parse.Query(endpoint)
	return !slices.ContainsFunc(parse.Query(resource), func(param parse.Field) bool { return !slices.Contains(given, param) })
}

// endpointLike is the endpoint as it is compared with a resource: with its query only if the resource has one.
func (e *evidence) endpointLike(r *chain.Resource) string {
	if parse.URL(r.Resource).RawQuery == "" {
		return parse.Address(e.walk.Endpoint())
	}
	return e.walk.Endpoint()
}

func resourceRules() []Rule {
	const step, rfc = trace.StepResourceMetadata, "RFC 9728 §"
	return []Rule{{
		ID: "metadata-unavailable", Severity: trace.Error, Source: mcpDiscovery, at: metadataSteps,
		Summary: "A metadata URL answers with a 5xx. That is a failure, never a sign that there is no metadata.",
		Fix:     "Find this request in the server's log. Hosts cache discovery for some minutes, so a fix may not show there at once.",
		check: func(e *evidence) *hit {
			return e.reply("200 with a JSON document", "%s is failing.", parse.Address(e.x.URL)).when(e.failed && e.status >= 500)
		},
	}, {
		ID: "metadata-protected", Severity: trace.Error, Source: rfc + "3", at: metadataSteps,
		Summary: "The metadata itself is behind the login.",
		Fix:     "Exempt /.well-known/ from authentication, and from rules that deny paths with a leading dot.",
		check: onMetadata("3", func(e *evidence) *hit {
			denied := e.status == http.StatusUnauthorized || e.status == http.StatusForbidden
			return e.reply("200 with a JSON document", "%s is not public, and a client has no token yet when it asks.", parse.Address(e.x.URL)).when(e.failed && denied)
		}),
	}, {
		ID: "metadata-is-html", Severity: trace.Error, Source: rfc + "3.2", at: metadataSteps,
		Summary: "A metadata URL answers with a web page, usually a single-page app's catch-all route.",
		Fix:     "Route /.well-known/ before the catch-all, and answer 404 for the well-known URLs that you do not serve.",
		check: onMetadata("3.2", func(e *evidence) *hit {
			x := e.first(e.x.Purpose, func(x *chain.Exchange) bool { return x.OK() && isPage(x) })
			if x == nil {
				return nil
			}
			h := found(x, "%s answers with a web page, not with JSON.", parse.Address(x.URL)).saw("200 "+x.Response.MediaType(), "a JSON document, or 404")
			if !e.failed {
				h.severity = trace.Warning
			}
			return h
		}),
	}, {
		ID: "metadata-not-json", Severity: trace.Error, Source: rfc + "3.2", at: metadataSteps,
		Summary: "A metadata document is not a JSON object.",
		Fix:     "Write the document with a JSON encoder: no comments, trailing commas or double encoding.",
		check: onMetadata("3.2", func(e *evidence) *hit {
			if _, err := parse.Object(e.x.Response.Body); e.failed && e.x.OK() && !errors.Is(err, parse.ErrHTML) {
				h := e.reply("a JSON object", "%s answers %d, but %v.", parse.Address(e.x.URL), e.status, cmp.Or(err, errors.New("the body is an error, not metadata")))
				if err == nil || errors.Is(err, parse.ErrEmpty) {
					h.advise("%s", routeIt)
				}
				return h
			}
			return nil
		}),
	}, {
		ID: "dead-pointer", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: rfc + "5.1",
		Summary: "The URL that the challenge names does not serve the resource metadata.",
		Fix:     "Serve the document at that URL, or name the one where it is. Behind a gateway, route /.well-known/ to the app too.",
		check: func(e *evidence) *hit {
			h := e.reply("200 with a JSON document", "The challenge points to %s, which answers %d.", e.Challenge.Pointer(), e.status)
			if x := e.elsewhere(); x != nil {
				h.saw(e.Challenge.Pointer(), x.URL).advise("The document is at %s. Name that in resource_metadata, or route the other URL to it.", x.URL)
			}
			return h.when(e.failed && e.Challenge.Pointer() != "")
		},
	}, {
		ID: "resource-metadata-misplaced", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: rfc + "3.1",
		Summary: "The resource metadata is at a URL where no client looks, and the challenge does not point to it.",
		Fix:     "The well-known part goes between the host and the path. Serve the document there, and name it in resource_metadata.",
		check: func(e *evidence) *hit {
			if x := e.elsewhere(); e.failed && x != nil {
				standard, _ := parse.ResourceLocations(e.walk.Endpoint())
				return found(x, "").saw(x.URL, standard[0].URL)
			}
			return nil
		},
	}, {
		ID: "resource-missing", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: rfc + "2",
		Summary: "The resource metadata has no resource field.",
		Fix:     "Add \"resource\" with the endpoint's full URL.",
		check: onResource(func(e *evidence, r *chain.Resource) *hit {
			h := found(e.x, "").saw(clip(r.JSON, 200), `"resource": "`+parse.Address(e.walk.Endpoint())+`"`)
			if gjson.Get(r.JSON, "token_endpoint").Exists() {
				h.advise("This is authorization server metadata. Serve a resource document here, with \"resource\" and \"authorization_servers\".")
			}
			return h.when(r.Resource == "")
		}),
	}, {
		ID: "resource-other-origin", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: rfc + "3.3",
		Summary: "The metadata's resource has another scheme, host or port than the endpoint: often the address behind a proxy.",
		Fix:     "Set the server's public base URL, or trust the proxy's X-Forwarded-Proto and X-Forwarded-Host. If both names are right, connect by the one in the metadata.",
		check: onResource(func(e *evidence, r *chain.Resource) *hit {
			endpoint := e.endpointLike(r)
			return found(e.x, "The metadata's resource is %s, but this server is %s.", r.Resource, endpoint).saw(r.Resource, endpoint).when(r.Resource != "" && resourceFit(r.Resource, endpoint) == otherOrigin)
		}),
	}, {
		ID: "resource-mismatch", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: rfc + "3.3",
		Summary: "The metadata describes another path or query than the endpoint's.",
		Fix:     "Set resource to the endpoint's full URL. If that URL is the real endpoint, connect to it.",
		check: onResource(func(e *evidence, r *chain.Resource) *hit {
			endpoint := e.endpointLike(r)
			h := found(e.x, "The metadata's resource is %s, but this server is %s.", r.Resource, endpoint).saw(r.Resource, endpoint)
			fit := resourceFit(r.Resource, endpoint)
			return h.when(fit == otherPath || fit == otherQuery)
		}),
	}, {
		ID: "resource-fragment", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: "RFC 8707 §2",
		Summary: "The resource has a fragment, which authorization servers must refuse.",
		Fix:     "Remove the # and what follows it.",
		check: onResource(func(e *evidence, r *chain.Resource) *hit {
			bare, _, has := strings.Cut(r.Resource, "#")
			return found(e.x, "").saw(r.Resource, bare).when(has)
		}),
	}, {
		ID: "no-authorization-server", Step: step, Severity: trace.Error, Owner: trace.MCPServer, Source: mcpDiscovery,
		Summary: "The resource metadata names no authorization server.",
		Fix:     "Add \"authorization_servers\": [\"<the issuer URL>\"].",
		check: onResource(func(e *evidence, r *chain.Resource) *hit {
			return found(e.x, "").saw(clip(r.JSON, 200), "authorization_servers with at least one issuer").when(len(r.Servers) == 0)
		}),
	}, {
		ID: "resource-prefix", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: rfc + "3.3",
		Summary: "The resource is only the start of the endpoint's URL. Some clients demand that they are equal.",
		Fix:     "Set resource to the endpoint's full URL.",
		check: onResource(func(e *evidence, r *chain.Resource) *hit {
			endpoint := e.endpointLike(r)
			return found(e.x, "").saw(r.Resource, endpoint).when(resourceFit(r.Resource, endpoint) == prefix)
		}),
	}, {
		ID: "resource-spelling", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: rfc + "3.3",
		Summary: "The resource differs from the URL as given, by a slash, by case, by a default port or by a part of the query. Some clients compare them exactly.",
		Fix:     "Give clients the URL exactly as the metadata spells it.",
		check: onResource(func(e *evidence, r *chain.Resource) *hit {
			endpoint := e.endpointLike(r)
			addressDiffers := parse.Address(r.Resource) != parse.Address(endpoint) && len(parse.URL(endpoint).Path) > 1
			queryDiffers := parse.URL(r.Resource).RawQuery != parse.URL(endpoint).RawQuery
			return found(e.x, "").saw(r.Resource, endpoint).when(resourceFit(r.Resource, endpoint) == exact && (addressDiffers || queryDiffers))
		}),
	}, {
		ID: "resource-bare-origin", Step: step, Severity: trace.Info, Owner: trace.MCPServer, Source: mcpAuth + ", Canonical Server URI",
		Summary: "The resource is a bare origin. Some clients' URL parsers add a slash to it, and then the audience differs.",
		Fix:     "Use a resource with a path, or accept both spellings at the authorization server and in the audience check.",
		check: onResource(func(e *evidence, r *chain.Resource) *hit {
			return found(e.x, "").when(r.Resource == parse.Origin(e.walk.Endpoint()))
		}),
	}, {
		ID: "metadata-sloppy", Severity: trace.Warning, Source: rfc + "3.2", at: metadataSteps,
		Summary: "A metadata document is readable, but strict clients will refuse it.",
		Fix:     "Send Content-Type: application/json, lists as arrays, booleans as booleans, and leave out what is null.",
		check: onMetadata("3.2", func(e *evidence) *hit {
			doc := chain.ReadServer(e.x)
			if doc == nil {
				return nil
			}
			var problems []string
			if mediaType := e.x.Response.MediaType(); mediaType != "application/json" {
				problems = append(problems, "its Content-Type is "+orNone(mediaType))
			}
			for name, value := range gjson.Parse(doc.JSON).ForEach {
				if (strings.HasSuffix(name.Str, "_supported") || name.Str == "authorization_servers") && value.Type == gjson.String {
					problems = append(problems, name.Str+" is a string")
				}
			}
			return found(e.x, "Strict clients will refuse %s: %s.", parse.Address(e.x.URL), list(problems)).when(len(problems) > 0)
		}),
	}, {
		ID: "no-challenge", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpErrors,
		Summary: "The server publishes OAuth metadata, yet no request was refused for lack of a token.",
		Fix:     "If its tools are meant to be protected, answer 401 to a call without a token. Only read-only calls were tried; --login compares one with and without a token.",
		check: onResource(func(e *evidence, _ *chain.Resource) *hit {
			if bare := e.failedBare(); bare != nil {
				return found(bare, "The server publishes OAuth metadata, yet a call without a token gets an error and no 401.").saw(answer(bare), "401, if the error is for lack of a token")
			}
			return found(e.x, "").when(e.Challenge == nil)
		}),
	}, {
		ID: "no-scope-hint", Step: step, Severity: trace.Info, Owner: trace.MCPServer, Source: mcpAuth + ", Scope Selection Strategy",
		Summary: "Neither the challenge nor the metadata names a scope, so clients ask for none. Entra and some other servers refuse that.",
		Fix:     "Put scope in the challenge and scopes_supported in the resource metadata.",
		check: onResource(func(e *evidence, r *chain.Resource) *hit {
			return found(e.x, "").when(len(r.Scopes)+len(e.Challenge.Scopes()) == 0)
		}),
	}, {
		ID: "offline-access-on-resource", Step: step, Severity: trace.Info, Owner: trace.MCPServer, Source: mcpAuth + ", Refresh Tokens",
		Summary: "The resource lists offline_access, which is the authorization server's business.",
		Fix:     "List it in the authorization server's scopes_supported only.",
		check: onResource(func(e *evidence, r *chain.Resource) *hit {
			return found(e.x, "").when(slices.Contains(slices.Concat(r.Scopes, e.Challenge.Scopes()), "offline_access"))
		}),
	}, {
		ID: "legacy-discovery", Step: step, Severity: trace.Warning, Owner: trace.MCPServer, Source: mcpDiscovery,
		Summary: "There is no resource metadata, so the walk took the legacy path of 2025-03-26. Newer clients may not.",
		Fix:     "Serve protected resource metadata and name it in the challenge.",
		check: func(e *evidence) *hit {
			return found(e.x, "").when(e.halt.Kind == "" && e.Resource == nil && e.Challenge != nil)
		},
	}}
}
