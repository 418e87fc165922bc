package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/publicsuffix"
	"golang.org/x/oauth2"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// ClientParams lists the parameters of an authorization request that say who asks, and how.
func ClientParams(client *trace.Client) []trace.Note {
	return []trace.Note{
		{Name: "client_id", Value: client.ID, From: string(client.Identity)},
		{Name: "redirect_uri", Value: client.RedirectURI, From: "the register step"},
		{Name: "code_challenge_method", Value: "S256", From: "PKCE; the challenge and state are new each time"},
	}
}

// NewAuthorization builds an authorization request. PKCE ties the code to this
// process: the URL carries only a hash of the verifier, which is shown at the token endpoint alone.
func NewAuthorization(known chain.State, params parse.Fields) *trace.Authorization {
	verifier := oauth2.GenerateVerifier()
	fresh := parse.Pairs("code_challenge", oauth2.S256ChallengeFromVerifier(verifier), "state", rand.Text())
	query := slices.Concat(parse.Pairs("response_type", "code"), wire.Fields(ClientParams(known.Client)), fresh).With(params...)
	return &trace.Authorization{URL: wire.WithQuery(known.Server.Text("authorization_endpoint"), query), Verifier: verifier}
}

// Visit is a browser's request for an authorization URL, with an empty cookie jar.
func Visit(purpose trace.Purpose, authorizationURL string) wire.Request {
	cookies, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	r := wire.Get(purpose, authorizationURL).With(parse.Field{Name: "Accept", Value: "text/html,*/*"})
	r.Navigation = &wire.Navigation{Cookies: cookies, RedirectURI: parse.Query(authorizationURL).Get("redirect_uri")}
	return r
}

const maxForms = 3

// Follow takes the browser's place. It submits a form that would submit itself and,
// with approve, any form as it stands. It returns nil if the way does not lead to the redirect URI.
func Follow(ctx context.Context, leg *wire.Leg, authorizationURL string, approve bool) *trace.Callback {
	return Navigate(ctx, leg, Visit(trace.ForBrowser, authorizationURL), approve).ReadCallback()
}

// Navigate is Follow from a request on. It returns the last exchange.
func Navigate(ctx context.Context, leg *wire.Leg, r wire.Request, approve bool) (x *chain.Exchange) {
	for range 1 + maxForms {
		x = leg.Do(ctx, r)
		form, ok := firstForm(x)
		if !ok || !approve && !form.submitsItself || r.Navigation.EndsAt(form.action) {
			break
		}
		r.Method, r.URL, r.Body = http.MethodPost, form.action, form.fields.Encode()
		r = r.With(parse.Pairs("Content-Type", wire.Form, "Origin", parse.Origin(x.URL))...)
	}
	return x
}

type form struct {
	action        string
	fields        parse.Fields
	submitsItself bool
}

// firstForm reads what a page's first POST form sends when its first button is pressed.
func firstForm(x *chain.Exchange) (f form, ok bool) {
	page, err := html.Parse(strings.NewReader(x.Response.Body))
	if err != nil || !x.OK() {
		return f, false
	}
	for node := range page.Descendants() {
		if node.Data != "form" || !strings.EqualFold(attributes(node).Get("method"), http.MethodPost) {
			continue
		}
		action, err := parse.URL(x.URL).Parse(attributes(node).Get("action"))
		if err != nil {
			return f, false
		}
		f.action, f.submitsItself = action.String(), strings.Contains(x.Response.Body, ".submit()")
		pressed := false
		for control := range node.Descendants() {
			if control.Type != html.ElementNode || control.Data != "input" && control.Data != "button" {
				continue
			}
			a := attributes(control)
			kind := strings.ToLower(cmp.Or(a.Get("type"), map[string]string{"input": "text", "button": "submit"}[control.Data]))
			f.submitsItself = f.submitsItself && kind == "hidden"
			unchosen := (kind == "radio" || kind == "checkbox") && !a.Has("checked") || kind == "submit" && pressed
			pressed = pressed || kind == "submit"
			if a.Get("name") != "" && !unchosen {
				f.fields = append(f.fields, parse.Field{Name: a.Get("name"), Value: a.Get("value")})
			}
		}
		return f, true
	}
	return f, false
}

func attributes(node *html.Node) (fields parse.Fields) {
	for _, a := range node.Attr {
		fields = append(fields, parse.Field{Name: a.Key, Value: a.Val})
	}
	return fields
}
