package teach

import (
	"cmp"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

func (s scene) authorize() lesson {
	request := s.Authorization
	l := lesson{
		title:  "Authorize: the person says yes",
		source: "MCP Authorization, Authorization Flow Steps; RFC 7636; RFC 8707; RFC 9207",
		asked: say("The client opens the login page in a browser, and waits for the browser to come back to its redirect URI. "+
			"The URL says which app asks, for which scopes, and on which MCP server (resource).",
			rows("page", parse.Address(request.URL), "client_id", request.Param("client_id"), "scope", words(strings.Fields(request.Param("scope"))),
				"resource", request.Param("resource"), "redirect_uri", request.Param("redirect_uri"))...),
		why: say("The password goes to the authorization server and nowhere else. The client never sees it. " +
			"What comes back is only a short-lived code, because a URL in a browser is easy to leak."),
		extra: []Section{{"How PKCE protects the code", "The client makes up a secret, the verifier, and sends only its hash, the challenge. " +
			"A hash cannot be run backwards. Whoever steals the code cannot use it without the verifier.", s.proofKey()}},
		next: say("It checks that state is the value it sent, and that iss, if present, is the issuer it meant to ask. " +
			"Then it trades the code for a token."),
		wrong: say("The browser shows an error and never comes back: the server does not know the client id or the redirect URI, " +
			"or it compares the port of a loopback one. The callback says invalid_scope or invalid_target: the server does not " +
			"know a scope or the resource. The metadata promises iss, but the callback has none."),
	}
	switch params := s.got.Callback.Params(); {
	case s.got.Callback == nil:
	case params.Has("error") || !params.Has("code"):
		l.learned = say("The browser came back without a code.", fieldRows(params)...)
	default:
		l.learned = say("The browser came back with a code, which works once. It is not a token yet.", fieldRows(params)...)
	}
	return l
}

// sentForm shows the token request as it left, or as it would.
func (s scene) sentForm(planned ...string) []string {
	if x := s.attempt.Last(trace.ForToken); x != nil {
		return append(rows("POST", x.URL), fieldRows(parse.Form(x.Body))...)
	}
	return append(rows("POST", s.Server.Text("token_endpoint")), rows(planned...)...)
}

func (s scene) token() lesson {
	l := lesson{
		title:  "Token: the code becomes a key",
		source: "MCP Authorization, Resource Parameter Implementation; RFC 6749 §4.1.3 and §5.1; RFC 7636 §4.5",
		asked: say("The client posts the code and the verifier straight to the token endpoint. The browser has no part in this.",
			s.sentForm("grant_type", "authorization_code", "code", s.Callback.Params().Get("code"),
				"code_verifier", s.Authorization.Verifier, "resource", s.Authorization.Param("resource"))...),
		why: say("The server hashes the verifier and compares the result with the challenge from the login. A match proves that "+
			"this is the client that started it. resource asks for a token that is good at this one MCP server only.", s.proofKey()...),
		next: say("It sends the token with every MCP request, in the header Authorization: Bearer. Whoever holds the token can use it."),
		wrong: say("invalid_grant: the code is old or used, or the verifier or redirect URI differs. invalid_client: the secret was " +
			"sent in a way that the server does not take. Or all looks well, but the server ignored resource: the token's " +
			"audience (aud) is then wrong, and the MCP server will refuse it."),
	}
	if t := s.got.Token; t != nil && s.madeHere(t.Exchange) {
		text := "The client has an access token. "
		if missing := chain.Without(t.Requested, t.Granted); len(missing) > 0 {
			text += "It asked for " + words(missing) + " but was not granted that. "
		}
		if t.JWT != nil {
			text += "The token is a JWT, so its claims can be read, though only the MCP server needs to."
		} else {
			text += "It has no need to look inside: only the servers must understand it."
		}
		l.learned = say(text, s.tokenRows(t)...)
	}
	return s.forGrant(l)
}

func (s scene) tokenRows(t *trace.Token) []string {
	lifetime := "not stated"
	if !t.Expires.IsZero() {
		lifetime = t.Expires.Sub(s.attempt.At).Round(time.Second).String()
	}
	return rows("access token", t.Access, "granted", words(t.Granted), "lasts", lifetime,
		"audience", strings.Join(parse.Strings(t.JWT.Claim("aud")), " "), "refresh token", cmp.Or(t.Refresh, "(none)"))
}

func (s scene) refresh() lesson {
	l := lesson{
		title:  "Refresh: a new token without the person",
		source: "MCP Authorization, Refresh Tokens; RFC 6749 §6",
		asked: say("The client posts its refresh token to the token endpoint. No browser opens.",
			s.sentForm("grant_type", "refresh_token", "refresh_token", s.Token.Refresh, "resource", s.Token.Resource)...),
		why: say("Access tokens are short-lived, so that a stolen one soon stops working. The refresh token gets the next one " +
			"quietly. It can never add a scope: that takes a new login."),
		next: say("It uses the new access token from now on. If the refresh is refused, only a new login helps."),
		wrong: say("No refresh token was given, often because offline_access was not asked for, so people log in every hour. " +
			"Two windows share one single-use refresh token, and the second gets invalid_grant. The MCP server answers an " +
			"expired token with 500 or 403, not 401, so the client never thinks of refreshing."),
	}
	if t := s.got.Token; t != nil && s.madeHere(t.Exchange) {
		l.learned = say("The client has a new access token. The refresh token stays the same.", s.tokenRows(t)...)
		if t.Rotated {
			l.learned.Text = "The client has a new access token and a new refresh token. This is called rotation: the old one must not be used again."
		}
	}
	return l
}

func (s scene) revoke() lesson {
	return lesson{
		title:   "Revoke: give a token back",
		source:  "RFC 7009",
		asked:   say("The client asks the authorization server to cancel a token.", rows("POST", s.Server.Text("revocation_endpoint"))...),
		why:     say("Forgetting a token does not end it. A copy would work until it expires, and a refresh token can last for months."),
		learned: s.answers("A 200 means that the token is cancelled, or was not valid anyway."),
		next:    say("It forgets the login. The next request needs a new one."),
		wrong: say("The metadata has no revocation_endpoint. Or the token still works: an MCP server that checks only a JWT's " +
			"signature never hears of the revocation, while one that asks on every call refuses at once."),
	}
}
