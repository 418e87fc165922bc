package wire

import (
	"slices"
	"strings"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Credential is the way in which a token goes with a request.
type Credential interface {
	// Present returns the headers for one hop.
	Present(Hop) parse.Fields
}

// Hop is what a scheme that signs its requests needs to know of one.
type Hop struct{ Method, URL, Nonce string }

// CredentialFor chooses how to present a token. A nil token has no credential.
func CredentialFor(token *trace.Token) Credential {
	switch {
	case token == nil:
		return nil
	case token.IsBound():
		return DPoP{Token: token.Access, Key: token.Key}
	}
	return Bearer(token.Access)
}

// Bearer is a token that works for whoever has it (RFC 6750 §2.1).
type Bearer string

func (b Bearer) Present(Hop) parse.Fields {
	return parse.Pairs("Authorization", "Bearer "+string(b))
}

// headersFor adds what belongs to the hop's own URL. The token and the user's
// headers go to the endpoint's origin only, and never over plain http beyond loopback.
func (c *Client) headersFor(r Request) parse.Fields {
	headers := parse.Pairs("User-Agent", c.UserAgent)
	origin, home := parse.Origin(r.URL), parse.Origin(c.Endpoint)
	isHome := parse.Secure(r.URL) && (origin == home || origin == strings.Replace(home, "http:", "https:", 1))
	if isHome {
		headers = headers.With(c.Headers...)
		if !r.MCP || r.Purpose == trace.ProbeMethod {
			headers = headers.With(parse.Field{Name: "Authorization"})
		}
	} else if r.MCP {
		r = r.With(parse.Field{Name: "Authorization"})
	}
	dpop, isDPoP := r.Credential.(DPoP)
	isProofAlone := isDPoP && dpop.Token == "" // That is of no use to anyone but its addressee.
	if r.Credential != nil && (isHome || isProofAlone) {
		headers = headers.With(r.Credential.Present(Hop{r.Method, r.URL, c.nonceFor(r)})...)
	}
	if r.Navigation != nil {
		var cookies []string
		for _, cookie := range r.Navigation.Cookies.Cookies(parse.URL(r.URL)) {
			cookies = append(cookies, cookie.String())
		}
		headers = append(headers, parse.Pairs("Cookie", strings.Join(cookies, "; "))...)
	}
	return slices.DeleteFunc(Request{Headers: headers}.With(r.Headers...).Headers, func(h parse.Field) bool {
		return h.Value == "" && !strings.HasPrefix(h.Name, "Mcp-Param-") // an argument may be the empty string
	})
}
