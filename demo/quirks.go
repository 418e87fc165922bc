package demo

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

func quirks() []twist {
	return append([]twist{
		def("slash-307", "The endpoint adds a slash with a 307.", func(d *deployment) { d.moveEndpoint(d.URL + "/") }),
		def("agent-block", "A CDN answers 403 to the Claude-User agent only.", intercepting(
			func(r *http.Request) bool { return atEndpoint(r) && strings.Contains(r.UserAgent(), "Claude-User") },
			replyText(http.StatusForbidden, "Your request was blocked.", "Server", "cloudflare"))),
		def("no-cors", "No reply has CORS headers.", dropping(corsHeaders)),
		def("no-pointer", "The challenge has no resource_metadata; the default URLs work.", func(d *deployment) {
			d.pointerPath = ""
		}).sinceJune(),
		def("custom-pointer", "The resource metadata is only where the challenge points.", func(d *deployment) {
			d.pointerPath, d.resourceDocPaths = "/custom/prm", []string{"/custom/prm"}
		}).sinceJune(),
		def("meta-challenge", "The challenge comes only in the _meta of a 200 result.", func(d *deployment) {
			d.divert(anonymousCall, func(v *visit) { d.askForLogin(v, http.StatusOK) })
		}).in(Modern, Sessions, March),
		def("early-401", "Every request needs a token, the handshake too.", func(d *deployment) { d.protectAll = true }),
		def("origin-resource", "The resource is the origin, not the endpoint.",
			resourceIs(func(origin string) string { return origin })).sinceJune(),
		def("oidc-only", "Plain OAuth metadata is served only as openid-configuration.", func(d *deployment) {
			d.serverDocPath = strings.TrimPrefix(d.Issuer, d.authOrigin) + "/.well-known/openid-configuration"
		}).sinceJune(),
		def("cimd-half", "Client metadata documents are advertised, but public clients are not.", func(d *deployment) {
			d.serverDoc.add(func(doc *serverMetadata) { doc.ClientDocuments, doc.AuthMethods = true, []string{authPost} })
			d.registerAllAs(authPost)
		}),
		def("form-reply", "The token reply is form-encoded.", sendingTokens(sendTokenAsForm)),
		def("string-expiry", "expires_in is a string.", sendingTokens(sendTokenWithStringExpiry)),
		def("no-refresh-token", "No refresh token is issued.", sendingTokens(func(w http.ResponseWriter, reply tokenReply) {
			reply.RefreshToken = ""
			sendJSON(w, http.StatusOK, reply)
		})),
		def("loopback-port", "A loopback redirect URI must keep its registered port.", func(d *deployment) { d.exactPort = true }),
		def("untidy-tools", "Three tools declare their scopes and hints badly.", func(d *deployment) {
			share := d.tool("share_note")
			share.SecuritySchemes, share.Annotations = nil, nil
			d.tool("preview_note").require(scopeWrite)
			d.tool("run_report").require("notes:export")
			d.grantable = append(d.grantable, "notes:export")
		}),
		def("lax-pkce", "Any PKCE verifier is accepted.", dropping(pkceCheck)),
		def("lax-code-reuse", "An authorization code works twice.", dropping(singleUseCodes)),
		def("lax-redirect", "An unregistered redirect URI is accepted.", dropping(redirectCheck)),
		def("lax-rotation", "A rotated refresh token still works.", dropping(singleUseRefresh)),
		def("lax-audience", "Tokens are issued for any resource, and the MCP server accepts them all.", dropping(audienceCheck)),
		def("lax-scope", "edit_note does not enforce the scope that it declares.", func(d *deployment) { d.tool("edit_note").scope = "" }),
		def("no-origin-check", "The MCP endpoint serves any Origin.", dropping(originCheck)),
	}, proofQuirks()...)
}

func sendingTokens(sendToken func(http.ResponseWriter, tokenReply)) func(*deployment) {
	return func(d *deployment) { d.sendToken = sendToken }
}

func sendTokenAsForm(w http.ResponseWriter, reply tokenReply) {
	form := url.Values{
		"access_token": {reply.AccessToken},
		"token_type":   {"bearer"},
		"expires_in":   {strconv.FormatInt(reply.ExpiresIn, 10)},
		"scope":        {reply.Scope},
	}
	if reply.RefreshToken != "" {
		form.Set("refresh_token", reply.RefreshToken)
	}
	send(w, http.StatusOK, "application/x-www-form-urlencoded", form.Encode())
}

func sendTokenWithStringExpiry(w http.ResponseWriter, reply tokenReply) {
	sendJSON(w, http.StatusOK, struct {
		tokenReply
		ExpiresIn int64 `json:"expires_in,string"`
	}{reply, reply.ExpiresIn})
}
