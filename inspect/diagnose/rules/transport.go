package rules

import (
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const publishHTTPS = "Publish https URLs. Behind a TLS proxy, set the public base URL or trust X-Forwarded-Proto and X-Forwarded-Host."

func transportRules() []Rule {
	return family(Rule{Layer: diagnose.Transport, Check: showFailure}, []Rule{{
		ID: "dns-failed", Source: "RFC 1034",
		Summary: "The host name does not resolve.",
		Fix:     "Check the spelling, and that the name has a public A record. An internal name needs its VPN or a tunnel.",
		Needs:   needs{brokeOff(trace.FailDNS)},
		Cause:   "The name {host} does not resolve.", Check: blameNamer,
	}, {
		ID: "connection-refused", Source: "RFC 9293 §3.5",
		Summary: "Nothing listens on the port.",
		Fix:     "Start the server, or correct the port or the scheme. In a container, listen on 0.0.0.0 and publish the port.",
		Needs:   needs{brokeOff(trace.FailRefused)},
		Cause:   "Nothing is listening at {host}.", Check: blameNamer,
	}, {
		ID: "unreachable", Source: "RFC 9293 §3.5",
		Summary: "No connection comes about.",
		Fix:     "Check the address, the firewall and any allow-list of source addresses, which cannot be seen from here. Behind a proxy, set HTTPS_PROXY.",
		Needs:   needs{brokeOff(trace.FailUnreachable)},
		Cause:   "{host} cannot be reached.", Check: blameNamer,
	}, {
		ID: "proxy-failed", Owner: trace.Settings, Source: "RFC 9110 §9.3.6",
		Summary: "The proxy in HTTPS_PROXY or HTTP_PROXY does not connect.",
		Fix:     "Check the proxy's URL and credentials, or exempt the host with NO_PROXY.",
		Needs:   needs{brokeOff(trace.FailProxy)},
		Cause:   "The proxy did not connect to {host}.",
	}, {
		ID: "tls-untrusted", Source: "RFC 8446 §4.4.2",
		Summary: "The certificate does not lead to a trusted root.",
		Fix:     "Serve a certificate from a public CA with its full chain. For a private CA, pass --cacert FILE; hosted clients cannot.",
		Needs:   needs{brokeOff(trace.FailUntrusted)},
		Check: func(e *evidence) *match {
			peer := e.Response.Peer
			cause := "The certificate of " + e.Host + " is not trusted."
			if peer.SelfSigned {
				cause += " It is self-signed."
			} else if peer.ChainSent == 1 {
				cause += " It came alone: its intermediate is missing, or its CA is private."
			}
			return &match{Cause: cause, Seen: "signed by " + peer.SignedBy, Expected: "a chain up to a trusted root"}
		},
	}, {
		ID: "tls-expired", Source: "RFC 5280 §4.1.2.5",
		Summary: "The certificate has expired, or is not yet valid.",
		Fix:     "Renew the certificate. If it looks current, check this machine's clock.",
		Needs:   needs{brokeOff(trace.FailExpired)},
		Cause:   "The certificate of {host} has expired or is not yet valid.",
	}, {
		ID: "tls-wrong-name", Source: "RFC 9525 §6",
		Summary: "The certificate is for another host.",
		Fix:     "Serve a certificate that lists this host name, or use a name that it lists.",
		Needs:   needs{brokeOff(trace.FailWrongName)},
		Cause:   "The certificate of {host} is for another host.",
		Check: func(e *evidence) *match {
			return &match{Seen: orNone(list(e.Response.Peer.Names)), Expected: parse.URL(e.URL).Hostname()}
		},
	}, {
		ID: "not-tls", Owner: trace.Settings, Source: "RFC 9110 §4.2.2",
		Summary: "The URL says https, but the port speaks something else.",
		Fix:     "Use the port that has TLS. For a server on this machine, write http://.",
		Needs:   needs{brokeOff(trace.FailNotTLS)},
		Cause:   "{host} does not speak TLS.", Check: blameNamer,
	}, {
		ID: "tls-client-certificate", Owner: trace.Settings, Source: "RFC 8446 §4.3.2",
		Summary: "The server wants a client certificate that it accepts.",
		Fix:     "Pass --cert FILE and --key FILE. Most hosts cannot present one.",
		Needs:   needs{either(brokeOff(trace.FailClientCert), both(is4xx, says(vendors.WantsCertificate)))},
		Cause:   "{host} wants a client certificate that it accepts.",
		Check: func(e *evidence) *match {
			if is4xx(e) && e.Purpose == trace.ForMCP {
				return &match{Step: trace.StepConnect, Seen: e.Answer}
			}
			return showReply(e)
		},
	}, {
		ID: "tls-failed", Source: "RFC 8446 §6",
		Summary: "The TLS handshake fails.",
		Fix:     "Offer TLS 1.2 or later for this host name. A reset here is often a firewall that judges by source address or by name.",
		Needs:   needs{brokeOff(trace.FailTLS)},
		Cause:   "The TLS handshake with {host} failed.",
	}, {
		ID: "private-address", Source: "RFC 9728 §7.7", GuardsAddresses: true,
		Summary: "A public server names a private, loopback or link-local address.",
		Fix:     "Publish public URLs. If the address is your own intranet's, go on with --ignore private-address.",
		Needs:   needs{either(haltedBy(trace.HaltPrivate), brokeOff(trace.FailPrivate))},
		Cause:   "A public server names {host}, a private address, so it was not contacted.",
		Check: func(e *evidence) *match {
			if e.Halt.Kind == trace.HaltPrivate {
				return &match{Exchange: noExchange, Cause: "A public server sends the browser to a private address, so it was not opened.", Seen: e.Halt.Detail}
			}
			return showFailure(e)
		},
	}, {
		ID: "insecure-url", Source: mcpSecurity, Safeguard: true,
		Summary: "An OAuth URL is neither https nor loopback.",
		Fix:     publishHTTPS,
		Check:   findInsecureURL,
	}, {
		ID: "invalid-url", Source: "RFC 3986 §4.3",
		Summary: "A URL or a header is not valid, so the request cannot be sent.",
		Fix:     "Publish absolute URLs, with scheme and host, and without spaces or quotes.",
		Needs:   needs{brokeOff(trace.FailInvalidInput)},
		Check: func(e *evidence) *match {
			m := showFailure(e)
			m.Cause = "No request can be made to " + e.URL + "."
			if e.Step == trace.StepServerMetadata {
				m.Owner = trace.MCPServer
			}
			return m
		},
	}, {
		ID: "stream-stalled", Owner: trace.Proxy, Source: mcpTransport + ", Receiving Messages", Hints: vendors.NoBuffering,
		Summary: "An event stream opens, but the response never comes.",
		Fix:     "Turn off response buffering and compression for this path {hints}, flush after each event, or answer with JSON. For a slow tool, raise --timeout; for one that asks a question, pass --input.",
		Needs:   needs{brokeOff(trace.FailTimeout)}, Explains: ids{"timeout"},
		Cause: "{host} opened an event stream, but no response came on it.",
		Check: func(e *evidence) *match {
			if !e.Response.IsStream() {
				return nil
			}
			m := showFailure(e)
			m.Basis, m.Suspects = trace.Suspected, []trace.Suspect{buffering(e), {
				Cause: "The handler is slow, hangs or does not flush.", Owner: trace.MCPServer,
				Fix: "Flush after each event. For a slow tool, raise --timeout.", Check: "See in the server's log whether the response was written.",
			}}
			if e.Response.Body != "" {
				m.Owner = trace.MCPServer
				slices.Reverse(m.Suspects)
			}
			return m
		},
	}, {
		ID: "timeout", Source: ownLimits,
		Summary: "The server takes the request and does not finish its answer in time.",
		Fix:     "See in the server's log where the request hangs. If it is only slow, raise --timeout; hosts wait about 10 s.",
		Cause:   "{host} took the request, but did not finish its answer in time.",
		Check: func(e *evidence) *match {
			if seen, ok := noted(e.Attempt.Notes, chain.NoteTimedOut); ok && haltedOnReply(e) {
				return &match{Seen: seen}
			}
			if brokeOff(trace.FailTimeout)(e) {
				return showFailure(e)
			}
			return nil
		},
	}, {
		ID: "connection-cut", Source: "RFC 9112 §8",
		Summary: "The connection closes before the reply is complete.",
		Fix:     "Look for a crash in the server's log, or a proxy that drops the request. If the port expects TLS, write https://.",
		Needs:   needs{brokeOff(trace.FailCut)},
		Cause:   "{host} closed the connection before the reply was complete.",
	}, {
		ID: "malformed-http", Source: "RFC 9112 §4",
		Summary: "The reply is not valid HTTP.",
		Fix:     "Check that the port is a web server's, and its framing headers. For a server that speaks only HTTP/2, pass --http2.",
		Needs:   needs{brokeOff(trace.FailMalformed)},
		Check: func(e *evidence) *match {
			encoding := e.Response.Headers.Get("Content-Encoding")
			if encoding == "" {
				return &match{Cause: "The reply of " + e.Host + " is not valid HTTP.", Seen: e.Response.Failure.Detail}
			}
			return &match{
				Cause: "The reply says Content-Encoding: " + encoding + ", but its body is not encoded so.", Seen: e.Response.Failure.Detail, Owner: trace.Proxy,
				Fix: "Where a proxy or a fetch has decoded the body, drop Content-Encoding and Content-Length before passing it on.",
			}
		},
	}, {
		ID: "limit-exceeded", Source: ownLimits, Fallback: true,
		Summary: "The server sends more than one of mcpwalk's limits allows.",
		Fix:     "Send less, or look for a loop in the server. What was read up to the limit is in the record.",
		Cause:   "{host} sent more than the limit allows.",
		Check: func(e *evidence) *match {
			switch {
			case e.Halt.Kind == trace.HaltLimit:
				return &match{Cause: "The server went past the limit of " + e.Halt.Detail + "."}
			case haltedOnReply(e) && parse.TooDeep(e.Response.Body):
				return &match{Cause: fmt.Sprintf("The reply's JSON is nested past the limit of %d levels.", parse.MaxDepth)}
			case brokeOff(trace.FailTooLarge)(e):
				return showFailure(e)
			}
			return nil
		},
	}})
}

// brokeOff holds when the step halted on an exchange that failed in this way.
func brokeOff(kind trace.FailureKind) fact {
	return func(e *evidence) bool {
		failure := e.Response.Failure
		if failure == nil || failure.Kind != kind || !halted(e) || e.Purpose.Aside() {
			return false
		}
		responseCameFirst := speaksMCP(e.Exchange) && e.Status/100 == 2
		return !responseCameFirst || kind == trace.FailTooLarge
	}
}

func showFailure(e *evidence) *match { return &match{Seen: e.Response.Failure.Detail} }

// blameNamer blames the document that gave a dead address, unless the user typed it.
func blameNamer(e *evidence) *match {
	m := showFailure(e)
	if parse.Origin(e.URL) == parse.Origin(e.Walk.Endpoint()) {
		return m
	}
	namer, named := "the server metadata", e.Address
	switch e.Step {
	case trace.StepResourceMetadata:
		m.Owner, namer = trace.MCPServer, "resource_metadata in the challenge"
	case trace.StepServerMetadata:
		m.Owner, namer = trace.MCPServer, "authorization_servers in the resource metadata"
		if e.Issuer != nil {
			named = e.Issuer.URL
		}
	}
	m.Fix = "Check " + namer + ": it names " + named + ". Publish the public URL, not an internal one, and make sure that it is up."
	return m
}

func findInsecureURL(e *evidence) *match {
	failure := e.Response.Failure
	switch {
	case e.Halt.Kind == trace.HaltUnsafeURL:
		return insecureURL(noExchange, "The authorization endpoint", e.Halt.Detail)
	case failure != nil && failure.Kind == trace.FailInsecure:
		return insecureURL(e.Exchange, "The "+string(e.Purpose)+" URL", e.Address)
	case e.Step == trace.StepResourceMetadata && e.Resource != nil:
		if servers := e.Resource.Servers; len(servers) > 0 && !slices.ContainsFunc(servers, parse.Secure) {
			return insecureURL(e.Exchange, "The authorization server's URL", servers[0])
		}
	case e.Step == trace.StepServerMetadata:
		for _, name := range []string{"authorization_endpoint", "token_endpoint", "registration_endpoint"} {
			if url := e.Server.Text(name); url != "" && !parse.Secure(url) {
				return insecureURL(e.Exchange, name, url)
			}
		}
	}
	return nil
}

func insecureURL(x *exchange, name, url string) *match {
	m := &match{Exchange: x, Cause: name + " is neither https nor loopback, so it was not used.", Seen: url, Expected: "an https URL"}
	if rest, ok := strings.CutPrefix(url, "http://"); ok {
		m.Expected = "https://" + rest
	} else if parse.URL(url).Scheme == "" {
		m.Cause = name + " is not an absolute URL, so it was not used."
		m.Expected, m.Fix = "an https URL, with scheme and host", "Publish the whole URL."
	}
	return m
}
