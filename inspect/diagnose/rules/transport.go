package rules

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const publishHTTPS = "Publish https URLs. Behind a TLS proxy, set the public base URL or trust X-Forwarded-Proto and X-Forwarded-Host."

// onFailure matches an attempt whose deciding exchange broke off in this way.
func onFailure(kind trace.FailureKind, describe func(e *evidence, h *hit) *hit, cause string) func(*evidence) *hit {
	return func(e *evidence) *hit {
		failure := e.x.Response.Failure
		if failure == nil || failure.Kind != kind || e.halt.Kind == "" || e.x.Purpose.Aside() {
			return nil
		}
		if speaksMCP(e.x) && e.x.Response.Status/100 == 2 && kind != trace.FailTooLarge { // the response came first
			return nil
		}
		h := found(e.x, cause, host(e.x.URL)).saw(failure.Detail, "")
		if describe != nil {
			return describe(e, h)
		}
		return h
	}
}

// named blames the document that gave a dead address, unless the user typed it.
func named(e *evidence, h *hit) *hit {
	namer := map[trace.Step]string{trace.StepResourceMetadata: "resource_metadata in the challenge", trace.StepServerMetadata: "authorization_servers in the resource metadata"}[e.attempt.Step]
	given := parse.Address(e.x.URL)
	if e.attempt.Step == trace.StepServerMetadata && e.Issuer != nil {
		given = e.Issuer.URL
	}
	switch {
	case parse.Origin(e.x.URL) == parse.Origin(e.walk.Endpoint()):
		return h
	case namer != "":
		return h.blame(trace.MCPServer).advise("Check %s: it names %s. Publish the public URL, not an internal one, and make sure that it is up.", namer, given)
	}
	return h.advise("Check the server metadata: it names %s. Publish the public URL, not an internal one, and make sure that it is up.", given)
}

func transportRules() []Rule {
	return []Rule{{
		ID: "dns-failed", Severity: trace.Error, Source: "RFC 1034",
		Summary: "The host name does not resolve.",
		Fix:     "Check the spelling, and that the name has a public A record. An internal name needs its VPN or a tunnel.",
		check:   onFailure(trace.FailDNS, named, "The name %s does not resolve."),
	}, {
		ID: "connection-refused", Severity: trace.Error, Source: "RFC 9293 §3.5",
		Summary: "Nothing listens on the port.",
		Fix:     "Start the server, or correct the port or the scheme. In a container, listen on 0.0.0.0 and publish the port.",
		check:   onFailure(trace.FailRefused, named, "Nothing is listening at %s."),
	}, {
		ID: "unreachable", Severity: trace.Error, Source: "RFC 9293 §3.5",
		Summary: "No connection comes about.",
		Fix:     "Check the address, the firewall and any allow-list of source addresses, which cannot be seen from here. Behind a proxy, set HTTPS_PROXY.",
		check:   onFailure(trace.FailUnreachable, named, "%s cannot be reached."),
	}, {
		ID: "proxy-failed", Severity: trace.Error, Owner: trace.Settings, Source: "RFC 9110 §9.3.6",
		Summary: "The proxy in HTTPS_PROXY or HTTP_PROXY does not connect.",
		Fix:     "Check the proxy's URL and credentials, or exempt the host with NO_PROXY.",
		check:   onFailure(trace.FailProxy, nil, "The proxy did not connect to %s."),
	}, {
		ID: "tls-untrusted", Severity: trace.Error, Source: "RFC 8446 §4.4.2",
		Summary: "The certificate does not lead to a trusted root.",
		Fix:     "Serve a certificate from a public CA with its full chain. For a private CA, pass --cacert FILE; hosted clients cannot.",
		check: onFailure(trace.FailUntrusted, func(e *evidence, h *hit) *hit {
			switch peer := e.x.Response.Peer; {
			case peer.SelfSigned:
				h.cause += " It is self-signed."
			case peer.ChainSent == 1:
				h.cause += " It came alone: its intermediate is missing, or its CA is private."
			}
			return h.saw("signed by "+e.x.Response.Peer.SignedBy, "a chain up to a trusted root")
		}, "The certificate of %s is not trusted."),
	}, {
		ID: "tls-expired", Severity: trace.Error, Source: "RFC 5280 §4.1.2.5",
		Summary: "The certificate has expired, or is not yet valid.",
		Fix:     "Renew the certificate. If it looks current, check this machine's clock.",
		check:   onFailure(trace.FailExpired, nil, "The certificate of %s has expired or is not yet valid."),
	}, {
		ID: "tls-wrong-name", Severity: trace.Error, Source: "RFC 9525 §6",
		Summary: "The certificate is for another host.",
		Fix:     "Serve a certificate that lists this host name, or use a name that it lists.",
		check: onFailure(trace.FailWrongName, func(e *evidence, h *hit) *hit {
			return h.saw(orNone(list(e.x.Response.Peer.Names)), parse.URL(e.x.URL).Hostname())
		}, "The certificate of %s is for another host."),
	}, {
		ID: "not-tls", Severity: trace.Error, Owner: trace.Settings, Source: "RFC 9110 §4.2.2",
		Summary: "The URL says https, but the port speaks something else.",
		Fix:     "Use the port that has TLS. For a server on this machine, write http://.",
		check:   onFailure(trace.FailNotTLS, named, "%s does not speak TLS."),
	}, {
		ID: "tls-client-certificate", Severity: trace.Error, Owner: trace.Settings, Source: "RFC 8446 §4.3.2",
		Summary: "The server wants a client certificate that it accepts.",
		Fix:     "Pass --cert FILE and --key FILE. Most hosts cannot present one.",
		check: func(e *evidence) *hit {
			const cause = "%s wants a client certificate that it accepts."
			if h := e.reply("", cause, host(e.x.URL)); e.status/100 == 4 && e.says("required ssl certificate", "ssl certificate error") {
				if e.x.Purpose == trace.ForMCP {
					h.step = trace.StepConnect
				}
				return h
			}
			return onFailure(trace.FailClientCert, nil, cause)(e)
		},
	}, {
		ID: "tls-failed", Severity: trace.Error, Source: "RFC 8446 §6",
		Summary: "The TLS handshake fails.",
		Fix:     "Offer TLS 1.2 or later for this host name. A reset here is often a firewall that judges by source address or by name.",
		check:   onFailure(trace.FailTLS, nil, "The TLS handshake with %s failed."),
	}, {
		ID: "private-address", Severity: trace.Error, Source: "RFC 9728 §7.7", GuardsAddresses: true,
		Summary: "A public server names a private, loopback or link-local address.",
		Fix:     "Publish public URLs. If the address is your own intranet's, go on with --ignore private-address.",
		check: func(e *evidence) *hit {
			if e.halt.Kind == trace.HaltPrivate {
				return found(nil, "A public server sends the browser to a private address, so it was not opened.").saw(e.halt.Detail, "")
			}
			return onFailure(trace.FailPrivate, nil, "A public server names %s, a private address, so it was not contacted.")(e)
		},
	}, {
		ID: "insecure-url", Severity: trace.Error, Source: mcpSecurity, Firm: true,
		Summary: "An OAuth URL is neither https nor loopback.",
		Fix:     publishHTTPS,
		check:   insecureURL,
	}, {
		ID: "invalid-url", Severity: trace.Error, Source: "RFC 3986 §4.3",
		Summary: "A URL or a header is not valid, so the request cannot be sent.",
		Fix:     "Publish absolute URLs, with scheme and host, and without spaces or quotes.",
		check: onFailure(trace.FailInvalidInput, func(e *evidence, h *hit) *hit {
			h.cause = "No request can be made to " + e.x.URL + "."
			if e.attempt.Step == trace.StepServerMetadata {
				h.blame(trace.MCPServer)
			}
			return h
		}, "%s"),
	}, {
		ID: "stream-stalled", Severity: trace.Error, Owner: trace.Proxy, Source: mcpTransport + ", Receiving Messages",
		Summary: "An event stream opens, but the response never comes.",
		Fix:     "Turn off response buffering and compression for this path (nginx: send X-Accel-Buffering: no), flush after each event, or answer with JSON. For a slow tool, raise --timeout; for one that asks a question, pass --input.",
		check: onFailure(trace.FailTimeout, func(e *evidence, h *hit) *hit {
			if e.x.Response.Body != "" {
				h.blame(trace.MCPServer)
			}
			return h.when(e.x.Response.IsStream())
		}, "%s opened an event stream, but no response came on it."),
	}, {
		ID: "timeout", Severity: trace.Error, Source: ownLimits,
		Summary: "The server takes the request and does not finish its answer in time.",
		Fix:     "See in the server's log where the request hangs. If it is only slow, raise --timeout; hosts wait about 10 s.",
		check: func(e *evidence) *hit {
			const cause = "%s took the request, but did not finish its answer in time."
			if seen, ok := noted(e.attempt.Notes, chain.NoteTimedOut); ok && e.failed {
				return found(e.x, cause, host(e.x.URL)).saw(seen, "")
			}
			return onFailure(trace.FailTimeout, nil, cause)(e)
		},
	}, {
		ID: "connection-cut", Severity: trace.Error, Source: "RFC 9112 §8",
		Summary: "The connection closes before the reply is complete.",
		Fix:     "Look for a crash in the server's log, or a proxy that drops the request. If the port expects TLS, write https://.",
		check:   onFailure(trace.FailCut, nil, "%s closed the connection before the reply was complete."),
	}, {
		ID: "malformed-http", Severity: trace.Error, Source: "RFC 9112 §4",
		Summary: "The reply is not valid HTTP.",
		Fix:     "Check that the port is a web server's, and its framing headers. For a server that speaks only HTTP/2, pass --http2.",
		check:   onFailure(trace.FailMalformed, nil, "The reply of %s is not valid HTTP."),
	}, {
		ID: "limit-exceeded", Severity: trace.Error, Source: ownLimits,
		Summary: "The server sends more than one of mcpwalk's limits allows.",
		Fix:     "Send less, or look for a loop in the server. What was read up to the limit is in the record.",
		check: func(e *evidence) *hit {
			if e.halt.Kind == trace.HaltLimit {
				return found(e.x, "The server went past the limit of %s.", e.halt.Detail)
			}
			if e.failed && parse.TooDeep(e.x.Response.Body) {
				return found(e.x, "The reply's JSON is nested past the limit of %d levels.", parse.MaxDepth)
			}
			return onFailure(trace.FailTooLarge, nil, "%s sent more than the limit allows.")(e)
		},
	}, {
		ID: "slow-reply", Severity: trace.Warning, Source: "Claude's connector documentation",
		Summary: "An OAuth endpoint answers after some hosts have stopped waiting.",
		Fix:     "Answer within 10 s (30 s for a refresh). Look for cold starts and proxies that hold the reply.",
		at:      []trace.Step{trace.StepResourceMetadata, trace.StepServerMetadata, trace.StepRegister, trace.StepToken, trace.StepRefresh},
		check: func(e *evidence) *hit {
			took, patience := e.x.Response.Timing.Total, 10*time.Second
			if e.attempt.Step == trace.StepRefresh {
				patience *= 3
			}
			return found(e.x, "%s took %v to answer.", parse.Address(e.x.URL), took.Round(100*time.Millisecond)).when(e.x.OK() && took > patience)
		},
	}, {
		ID: "private-address-only", Step: trace.StepConnect, Severity: trace.Warning, Owner: trace.MCPServer, Source: "Claude's connector documentation",
		Summary: "The host has a private address, or no IPv4 address, so hosted clients cannot reach it.",
		Fix:     "Publish public A records only, or use a tunnel. Only this machine's DNS was asked; compare with a public resolver.",
		check: func(e *evidence) *hit {
			if len(e.attempt.Exchanges) == 0 {
				return nil
			}
			x := e.attempt.Exchanges[0]
			peer, hasV4, hasPrivate := x.Response.Peer, false, false
			for _, text := range peer.Resolved {
				addr, _ := netip.ParseAddr(text) // the resolver wrote it
				hasV4, hasPrivate = hasV4 || addr.Unmap().Is4(), hasPrivate || !parse.Public(addr)
			}
			local := peer.Proxied || parse.Loopback(parse.URL(x.URL).Hostname())
			return found(x, "").saw(list(peer.Resolved), "public IPv4 addresses only").when(len(peer.Resolved) > 0 && !local && (hasPrivate || !hasV4))
		},
	}}
}

func insecureURL(e *evidence) *hit {
	h := func(x *chain.Exchange, name, url string) *hit {
		if parse.URL(url).Scheme == "" {
			return found(x, "%s is not an absolute URL, so it was not used.", name).saw(url, "an https URL, with scheme and host").advise("Publish the whole URL.")
		}
		expected := "an https URL"
		if rest, ok := strings.CutPrefix(url, "http://"); ok {
			expected = "https://" + rest
		}
		return found(x, "%s is neither https nor loopback, so it was not used.", name).saw(url, expected)
	}
	failure := e.x.Response.Failure
	switch {
	case e.halt.Kind == trace.HaltUnsafeURL:
		return h(nil, "The authorization endpoint", e.halt.Detail)
	case failure != nil && failure.Kind == trace.FailInsecure:
		return h(e.x, "The "+string(e.x.Purpose)+" URL", parse.Address(e.x.URL))
	case e.attempt.Step == trace.StepResourceMetadata && e.Resource != nil && len(e.Resource.Servers) > 0 && !slices.ContainsFunc(e.Resource.Servers, parse.Secure):
		return h(e.x, "The authorization server's URL", e.Resource.Servers[0])
	case e.attempt.Step == trace.StepServerMetadata:
		for _, name := range []string{"authorization_endpoint", "token_endpoint", "registration_endpoint"} {
			if url := e.Server.Text(name); url != "" && !parse.Secure(url) {
				return h(e.x, name, url)
			}
		}
	}
	return nil
}
