package wire

import (
	"slices"
	"strings"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Credential is the way in which a token goes with a request.
type Credential interface {
	// Present returns the headers for one hop. A scheme that signs its requests needs the method and the URL.
	Present(method, url string) parse.Fields
}

// CredentialFor chooses how to present a token. A nil token has no credential.
func CredentialFor(token *trace.Token) Credential {
	if token == nil {
		return nil
	}
	return Bearer(token.Access)
}

// Bearer is a token that works for whoever has it (RFC 6750 §2.1).
type Bearer string

func (b Bearer) Present(_, _ string) parse.Fields {
	return parse.Pairs("Authorization", "Bearer "+string(b))
}

// headersFor adds what belongs to the hop's own URL. The token and the user's
// headers go to the endpoint's origin only, and never over plain http beyond loopback.
func (c *Client) headersFor(r Request) parse.Fields {
	headers := parse.Pairs("User-Agent", c.UserAgent)
	origin, home := parse.Origin(r.URL), parse.Origin(c.Endpoint)
	if parse.Secure(r.URL) && (origin == home || origin == strings.Replace(home, "http:", "https:", 1)) {
		headers = headers.With(c.Headers...)
		if !r.MCP || r.Purpose == trace.ProbeMethod {
			headers = headers.With(parse.Field{Name: "Authorization"})
		}
		if r.Credential != nil {
			headers = headers.With(r.Credential.Present(r.Method, r.URL)...)
		}
	} else if r.MCP {
		r = r.With(parse.Field{Name: "Authorization"})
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
