package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	publicURLFix = "Compare htu with the public URL, not the one behind the proxy: configure it, or have the proxy send X-Forwarded-Proto and X-Forwarded-Host and the server trust them."
	clockFix     = "Synchronise the clocks. On the server, allow a few minutes either way, or use nonces in place of the time."
	algorithmFix = "Accept ES256, and list exactly what is accepted in dpop_signing_alg_values_supported. To sign with another algorithm, give such a key with --dpop-key."
	bindFix      = `Bind the token: put the thumbprint of the proof's key in cnf.jkt, and answer with token_type "DPoP".`
)

// bindingRules cover who demands DPoP, and whether a token's binding holds.
func bindingRules() []Rule {
	return family(Rule{Severity: trace.Warning, Owner: trace.MCPServer, Needs: needs{finished}}, []Rule{{
		ID: "dpop-required", Step: trace.StepResourceMetadata, Source: "RFC 9728 §2; RFC 9449 §7.1",
		Summary: "The MCP server takes only DPoP-bound tokens, so hosts that have only Bearer tokens cannot connect.",
		Fix:     "If they should, accept Bearer tokens beside bound ones: leave out dpop_bound_access_tokens_required, and offer both schemes in the challenge.",
		Needs:   needs{func(e *evidence) bool { return e.RequiresProof() }},
	}, {
		ID: "dpop-token-unbound", Step: trace.StepToken, Owner: trace.AuthServer, Source: "RFC 9449 §5 and §6", At: grantSteps,
		Summary: "The token request had a proof, but the token is not bound to its key.",
		Fix:     bindFix,
		Needs:   needs{broughtToken}, Check: unboundToken,
	}, {
		ID: "dpop-nonce-status", Source: "RFC 9449 §9", At: mcpSteps,
		Summary: "The MCP server asks for a nonce as a token endpoint would. Clients look for that only in a 401's challenge, and will not try again.",
		Fix:     `Answer 401 with WWW-Authenticate: DPoP error="use_dpop_nonce", beside the DPoP-Nonce header.`,
		Check:   nonceOutsideChallenge,
	}, {
		ID: "dpop-bearer-accepted", Step: trace.StepCall, Source: "RFC 9449 §7.2", At: steps{trace.StepRefusals},
		Summary: "The MCP server accepts a bound token as a Bearer token, with no proof, so the binding protects nothing.",
		Fix:     "Refuse a token that has cnf.jkt unless it comes in the DPoP scheme, with a proof of that key.",
		Check: func(e *evidence) *match {
			x := e.First(trace.ProbeAsBearer, served)
			if x == nil || e.First(trace.ProbeMethod, func(x *exchange) bool { return x.Call != nil && x.Call.Challenge != nil }) == nil {
				return nil
			}
			return &match{Exchange: x, Seen: fmt.Sprint(x.Response.Status), Expected: "401"}
		},
	}})
}

func nonceOutsideChallenge(e *evidence) *match {
	for _, x := range e.Attempt.Exchanges {
		if x.Purpose != trace.ForMCP || !x.AsksForNonce() {
			continue
		}
		if x.Response.Status != http.StatusUnauthorized || chain.ReadChallenge(x).Param("error") != chain.NonceWanted {
			return replyOf(x, "")
		}
	}
	return nil
}

// unboundToken returns nil if no proof was sent, or if the token is bound as far as a client can see.
func unboundToken(e *evidence) *match {
	token := e.Token
	if token == nil || token.Key == nil {
		return nil
	}
	named := token.JWT.Claim("cnf").Get("jkt").Str
	switch {
	case !token.IsBound() && named != "":
		return &match{
			Cause: "The token is bound to a key, but its token_type tells clients to send it without a proof.", Seen: orNone(token.Type), Expected: trace.DPoP,
			Fix: `Answer with token_type "DPoP".`,
		}
	case !token.IsBound() && replacesBoundToken(e):
		return &match{
			Step: trace.StepRefresh, Cause: "The authorization server ignores the proof of a refresh, and issues a Bearer token.", Seen: orNone(token.Type), Expected: trace.DPoP,
		}
	case !token.IsBound():
		return &match{Cause: "The authorization server ignores the proof, and issues a Bearer token.", Seen: orNone(token.Type), Expected: trace.DPoP}
	case token.JWT != nil && named != token.Key.Thumbprint:
		return &match{Cause: "The token's type is DPoP, but its cnf.jkt does not name the key of the proof.", Seen: orNone(named), Expected: token.Key.Thumbprint}
	}
	return nil
}

// replacesBoundToken holds when a refresh has brought the token, and the login's first one was bound.
func replacesBoundToken(e *evidence) bool {
	grant, login := e.Walk.Exchange(e.Token.Exchange), e.Walk.Latest(trace.StepToken)
	if grant == nil || grant.Step != trace.StepRefresh {
		return false
	}
	return login == nil || login.State.Token != nil && login.State.Token.IsBound()
}

// proofRules cover a request that either server refuses over its proof, or for the lack of one.
func proofRules() []Rule {
	shared := Rule{Layer: diagnose.Possession, At: slices.Concat(grantSteps, mcpSteps), Needs: needs{haltedOnReply, is4xx}, Check: showReply}
	return family(shared, []Rule{{
		ID: "dpop-proof-missing", Owner: trace.Settings, Source: "RFC 9449 §5 and §7.1",
		Summary: "The server wants a DPoP proof, and the request had none.",
		Fix:     "Log in with --dpop always. For clients to know that by themselves, set dpop_bound_access_tokens_required in the resource metadata; for hosts without DPoP, accept Bearer tokens too.",
		Needs:   needs{not(hadProof), missesProof}, Check: describeMissingProof,
	}, {
		ID: "dpop-binding-refused", Step: trace.StepToken, Owner: trace.AuthServer, Source: "RFC 9449 §5 and §6", At: mcpSteps,
		Summary: "The MCP server wants a bound token, and the authorization server has not bound it properly.",
		Fix:     bindFix,
		Needs:   needs{tokenRefused, either(missesProof, blamesProof, mentions("cnf", "jkt", "bound", "binding"))},
		Check:   unboundToken, Explains: ids{"dpop-proof-missing", "dpop-proof-rejected"},
	}, {
		ID: "dpop-scheme-refused", Owner: trace.MCPServer, Source: "RFC 9449 §7.1", At: mcpSteps,
		Summary: "The MCP server refuses the token in the DPoP scheme, and accepts the same token as a Bearer token.",
		Fix:     "Teach the verifier the DPoP scheme, or log in with --dpop never.",
		Needs:   needs{tokenRefused, not(blamesProof), func(e *evidence) bool { return e.First(trace.ProbeAsBearer, served) != nil }},
	}, {
		ID: "dpop-nonce-missing", Source: "RFC 9449 §8 and §9",
		Summary: "The server asks for a nonce, and does not give one.",
		Fix:     "Send the DPoP-Nonce header with use_dpop_nonce, and let the proxy pass it on.",
		Needs:   needs{asksForNonce, not(offersNonce)}, Expected: "a DPoP-Nonce header",
	}, {
		ID: "dpop-nonce-loop", Source: "RFC 9449 §8 and §9",
		Summary: "The server refuses the nonce that it has just given, and asks for one again.",
		Fix:     "Keep a nonce good for some minutes, on every instance: share its store, or derive it from the time and a common secret.",
		Needs:   needs{asksForNonce, offersNonce, sentGivenNonce},
	}, {
		ID: "dpop-nonce-ignored", Owner: trace.Settings, Source: "RFC 9449 §8 and §9",
		Summary: "The server asks for its nonce in the proof, and the client does not send the request again with it.",
		Fix:     "On use_dpop_nonce, sign a new proof with the DPoP-Nonce header's value as its nonce. In a browser, the server must also name that header in Access-Control-Expose-Headers.",
		Needs:   needs{hadProof, asksForNonce, offersNonce, not(sentGivenNonce)},
	}, {
		ID: "dpop-algorithm", Source: "RFC 9449 §4.3 and §5.1",
		Summary: "The server does not accept the algorithm of the proof.",
		Fix:     algorithmFix,
		Needs:   needs{proofRefused}, Outranks: ids{"dpop-url", "dpop-clock"}, Check: refusedAlgorithm,
	}, {
		ID: "dpop-url", Owner: trace.Proxy, Source: "RFC 9449 §4.3",
		Summary: "The server knows itself by another URL than the proof's htu, as happens behind a proxy.",
		Fix:     publicURLFix,
		Needs:   needs{proofRefused}, Outranks: ids{"dpop-clock"}, Check: refusedURL,
	}, {
		ID: "dpop-clock", Source: "RFC 9449 §11.1",
		Summary: "By the server's clock, a fresh proof is too old or lies in the future.",
		Fix:     clockFix,
		Needs:   needs{proofRefused, blamesOnly("time")},
		Check:   refusedTime,
	}, {
		ID: "dpop-header-lost", Owner: trace.Proxy, Source: "RFC 9449 §4.1",
		Summary: "The request had a proof, but the server says that it has none.",
		Fix:     "Let every proxy, CDN and gateway pass the DPoP header on. If there is none, have the server read that header whatever its case.",
		Needs:   needs{hadProof, saysProofIsAbsent}, Outranks: ids{"dpop-url", "dpop-clock"},
		Check: func(e *evidence) *match { return &match{Basis: trace.Stated, Seen: e.Answer} },
	}, {
		ID: "dpop-proof-rejected", Source: "RFC 9449 §4.3", Fallback: true,
		Summary: "The server refuses the proof.",
		Fix:     "Read the verifier's log, and compare what it expects with the proof's htm, htu, iat, ath and key.",
		Needs:   needs{proofRefused}, Check: unexplainedProof,
	}})
}

func hadProof(e *evidence) bool { return e.Headers.Has(trace.DPoP) }

func asksForNonce(e *evidence) bool { return e.AsksForNonce() }

func offersNonce(e *evidence) bool { return e.OfferedNonce() != "" }

// blamesProof does not count a description that only names the scheme, as in "invalid DPoP token".
func blamesProof(e *evidence) bool { return e.ProofError() != "" || e.Says("dpop proof", "dpop_proof") }

func proofRefused(e *evidence) bool { return e.Proof != nil && blamesProof(e) && !e.AsksForNonce() }

// missesProof holds when a grant or a Bearer token is refused by a server that wants DPoP.
func missesProof(e *evidence) bool {
	if e.Purpose == trace.ForToken {
		return blamesProof(e) || e.Says("dpop")
	}
	return hadToken(e) && !hadProof(e) && (blamesProof(e) || e.Says("dpop") || tokenRefused(e) && e.RequiresProof() && !e.Reason().Specific)
}

func describeMissingProof(e *evidence) *match {
	m := showReply(e)
	switch {
	case e.Walk.Foreign || e.Walk.As != "":
		m.Owner, m.Fix = e.ServerAsked(), "Accept Bearer tokens too, or use a client that has DPoP."
	case e.Purpose != trace.ForToken && !tokenIsOwn(e):
		m.Fix = "If the token is bound, give its key with --dpop-key. Otherwise leave it out, and log in with --dpop always."
	case e.RequiresProof():
		m.Fix = "Log in with --dpop always. For hosts without DPoP, have the server accept Bearer tokens too."
	}
	return m
}

// sentGivenNonce holds when the proof had a nonce that the server had just asked for, or asks for again.
func sentGivenNonce(e *evidence) bool {
	if e.Proof == nil || e.Proof.Nonce == "" {
		return false
	}
	return e.Proof.Nonce == e.OfferedNonce() || slices.ContainsFunc(e.Walk.Exchanges, func(x *exchange) bool {
		const moments = 10 * time.Second
		return x.ID < e.ID && e.At.Sub(x.At) < moments && x.OfferedNonce() == e.Proof.Nonce && x.AsksForNonce()
	})
}

// proofParts match the words with which servers name the part of a proof that they refuse.
var proofParts = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		"algorithm": regexp.MustCompile(`\balgs?\b|algorithm`),
		"url":       regexp.MustCompile(`\b(htu|ur[li])\b`),
		"time":      regexp.MustCompile(`\biat\b|clock|expired|recent|too old|future|issued.at`),
		"other":     regexp.MustCompile(`\b(htm|ath|jti|jwk|jkt|typ)\b|replay|reused|already (been )?(used|seen)|signature|thumbprint`),
	}
})

var absentProof = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(missing|no) \W?dpop\W? (proof|header)|\bdpop\W? (proof |header )+(is |was )?(missing|required|absent|not (found|present|provided))`)
})

// saysProofIsAbsent does not count a list of what could be wrong, or a claim that the proof lacks.
func saysProofIsAbsent(e *evidence) bool {
	return absentProof().MatchString(e.Said) && !e.Says(" or ", "nonce", "claim") && !proofParts()["other"].MatchString(e.Said)
}

// blamesOnly holds when the server names that part of the proof, and does not merely list all that could be wrong.
func blamesOnly(part string) fact {
	return func(e *evidence) bool {
		for name, words := range proofParts() {
			if words.MatchString(e.Said) != (name == part) {
				return false
			}
		}
		return true
	}
}

func refusedAlgorithm(e *evidence) *match {
	listed, used := e.ResourceAlgorithms(), e.Proof.Algorithm
	if e.Purpose == trace.ForToken {
		listed = e.IssuerAlgorithms()
	}
	cause := "The server does not accept a proof that is signed with " + used
	switch {
	case len(listed) > 0 && !slices.Contains(listed, used):
		return &match{Cause: cause + ".", Seen: used, Expected: strings.Join(listed, " ")}
	case !blamesOnly("algorithm")(e):
		return nil
	case len(listed) > 0:
		return &match{Basis: trace.Stated, Cause: cause + ", although it lists that.", Seen: e.Answer}
	}
	return &match{Basis: trace.Stated, Cause: cause + ", and does not list what it accepts.", Seen: e.Answer}
}

func refusedURL(e *evidence) *match {
	signed := e.Proof.URL
	switch {
	case !parse.SamePlace(signed, e.URL):
		return &match{
			Owner: trace.Settings, Cause: "The client's proof is for another URL than its request.", Seen: signed, Expected: e.Address,
			Fix: "Sign a new proof for each request and each redirect, with that request's URL as htu.",
		}
	case !blamesOnly("url")(e):
		return nil
	case e.Walk.Upstream != "" && parse.Origin(signed) == parse.Origin(e.Walk.URL):
		return &match{
			Basis: trace.Stated, Owner: trace.Settings, Cause: "The proof names mcpwalk's listener, and the server behind that expects its own URL.", Seen: e.Answer,
			Fix: "Record this client with mcpwalk record URL -- COMMAND, which leaves the URL as it is.",
		}
	}
	return &match{Basis: trace.Stated, Cause: "The server refuses the proof's htu, although " + signed + " is where the request went.", Seen: e.Answer}
}

func refusedTime(e *evidence) *match {
	skew := describeSkew(e)
	m := &match{Basis: trace.Stated, Seen: e.Answer, Cause: "The server refuses the time (iat) of the proof." + skew}
	if skew == "" && e.Response.Headers.Has("Date") && !e.Proof.IssuedAt.IsZero() {
		m.Cause += " By the reply's Date, the clocks agree to within 30 s."
		m.Fix = "Read iat as seconds, not milliseconds, and allow a few minutes either way. If a proxy wrote the Date, check the clock behind it."
	}
	return m
}

// describeSkew is a further sentence if the reply's Date is far from the proof's time.
func describeSkew(e *evidence) string {
	date, err := http.ParseTime(e.Response.Headers.Get("Date"))
	ahead := date.Sub(e.Proof.IssuedAt).Round(time.Second)
	if err != nil || e.Proof.IssuedAt.IsZero() || ahead.Abs() < 30*time.Second+e.Response.Timing.Total {
		return ""
	}
	if ahead < 0 {
		return fmt.Sprintf(" The server's clock is %v behind the client's.", -ahead)
	}
	return fmt.Sprintf(" The server's clock is %v ahead of the client's.", ahead)
}

// unexplainedProof leaves the cause open unless the server names a claim that no other rule is about.
func unexplainedProof(e *evidence) *match {
	if blamesOnly("other")(e) {
		m := &match{Basis: trace.Stated, Seen: e.Answer}
		if e.Says("replay", "reused", "already") && !e.Walk.Foreign {
			m.Fix = "Each proof was new, and sent once. Look for a second verifier on the request's path, or a proxy that retries."
		}
		return m
	}
	skew := describeSkew(e)
	suspects := []trace.Suspect{{
		Cause: "Behind a proxy, the server compares htu with its inner URL.", Owner: trace.Proxy, Fix: publicURLFix,
		Check: "Log the URL that the verifier expects. The proof has " + e.Proof.URL + ".",
	}, {
		Cause: cmp.Or(strings.TrimSpace(skew), "The verifier's clock differs from the client's."), Fix: clockFix,
		Check: "Compare date -u on the two machines.",
	}, {
		Cause: "The verifier does not accept " + e.Proof.Algorithm + ".", Fix: algorithmFix,
		Check: "Run check again with another kind of key in --dpop-key.",
	}}
	if skew != "" {
		suspects[0], suspects[1] = suspects[1], suspects[0]
	}
	return &match{Basis: trace.Suspected, Cause: "The server refuses the proof, and names no claim of it.", Seen: e.Answer, Suspects: suspects}
}
