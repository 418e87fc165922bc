package flow

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const browserPatience = 10 * time.Minute

// browser has the person authorize the client, and receives the answer.
type browser struct {
	*link
	scopes   *scopes
	listener *oauth.Listener

	lastRedirectURI string
}

// redirectURI opens the callback's port, unless no browser will come to it.
func (b *browser) redirectURI() (string, error) {
	switch {
	case !b.config.Grant.NeedsBrowser():
	case b.config.RedirectURI != "" && b.config.Mode != Browser:
		b.lastRedirectURI = b.config.RedirectURI
	default:
		if err := b.listen(b.config.RedirectURI); err != nil {
			return "", err
		}
		b.lastRedirectURI = b.listener.RedirectURI
	}
	return b.lastRedirectURI, nil
}

func (b *browser) listen(redirectURI string) (err error) {
	if b.listener == nil {
		b.listener, err = oauth.Listen(redirectURI)
	}
	if err != nil {
		return &trace.Halt{Kind: trace.HaltSettings, Detail: err.Error()}
	}
	return nil
}

func (b *browser) stopListening() {
	b.listener.Close()
	b.listener = nil
}

func (b *browser) preview(task) []trace.Note {
	known := b.State()
	endpoint := trace.Note{Name: "open", Value: known.Server.Text("authorization_endpoint"), From: oauth.FromMetadata}
	return slices.Concat([]trace.Note{endpoint}, b.scopes.grantParams(), oauth.ClientParams(known.Client), b.previewProof("dpop_jkt", "the thumbprint of the key for DPoP"))
}

func (b *browser) authorize(ctx context.Context, a *attempt) chain.Conclusion {
	known := a.State()
	params := wire.Fields(b.scopes.recordParams(a))
	key, err := b.proofKey(a)
	if err != nil {
		return haltedBy(err)
	}
	authorization := oauth.NewAuthorization(known, slices.Concat(oauth.CodeBinding(key), params))
	authorization.URL = wire.WithQuery(authorization.URL, append(b.changed(trace.ChangeParameter, trace.ForBrowser), a.TakeParams()...))
	authorization.Mode = string(b.config.Mode)
	a.Learn(trace.Facts{Authorization: authorization})
	if !parse.Secure(authorization.URL) {
		return chain.Halted(trace.HaltUnsafeURL, known.Server.Text("authorization_endpoint"))
	}
	callback, err := b.visit(ctx, a.Leg, authorization)
	if err != nil {
		return haltedBy(err)
	}
	a.Learn(trace.Facts{Callback: callback})
	return a.Conclude()
}

// visit returns no callback and no error if the way does not lead to the redirect URI.
func (b *browser) visit(ctx context.Context, leg *wire.Leg, authorization *trace.Authorization) (*trace.Callback, error) {
	if b.config.Mode == Follow {
		return oauth.Follow(ctx, leg, authorization.URL, false), nil
	}
	return b.awaitPerson(ctx, leg, authorization)
}

// awaitPerson waits for whichever comes first: the browser at the listener, or the person's answer.
func (b *browser) awaitPerson(parent context.Context, leg *wire.Leg, authorization *trace.Authorization) (*trace.Callback, error) {
	if err := leg.Admit(parent, authorization.URL); err != nil {
		return nil, &trace.Halt{Kind: trace.HaltPrivate, Detail: err.Error()}
	}
	if b.config.Mode == Browser {
		if err := b.listen(leg.State().Client.RedirectURI); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(parent, browserPatience)
	defer cancel()
	arrivals, arrived := make(chan *trace.Callback, 1), make(chan *trace.Callback, 1)
	if b.listener != nil {
		defer b.listener.Expect(leg, authorization.Param("state"), arrivals, func(x *chain.Exchange) {
			leg.Append(trace.Event{Finding: new(rules.Stray(x, authorization))})
		})()
	}
	go func() {
		defer close(arrived)
		select {
		case callback := <-arrivals:
			arrived <- callback
			cancel()
		case <-ctx.Done():
		}
	}()

	answer, err := b.ask(ctx, leg, trace.Question{Kind: trace.AskBrowser, Prompt: b.showURL(authorization.URL), URL: authorization.URL})
	cancel()
	switch callback := <-arrived; {
	case callback != nil:
		return callback, nil
	case err != nil:
		// The browser may be showing an error page that mcpwalk never sees, so look at it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(parent), 1500*time.Millisecond)
		defer cancel()
		leg.Do(ctx, oauth.Visit(trace.ProbeAuthorize, authorization.URL))
		if errors.Is(err, context.DeadlineExceeded) {
			return nil, nil
		}
		return nil, err
	case answer == trace.AnswerApprove:
		return oauth.Follow(parent, leg, authorization.URL, true), nil
	}
	return pasted(answer, authorization.Param("redirect_uri"))
}

// showURL opens the browser if it should, and returns what to tell the person.
func (b *browser) showURL(url string) string {
	if b.config.Mode == Paste {
		return "Open this URL in any browser and log in. Then paste the address that the browser ends on, even if its page does not load."
	}
	if err := b.config.OpenBrowser(url); err != nil {
		return "Open this URL in a browser; mcpwalk could not open one (" + err.Error() + ")."
	}
	return "Log in in the browser. If none opened, open this URL yourself."
}

func pasted(answer, redirectURI string) (*trace.Callback, error) {
	url := strings.Trim(strings.Join(strings.Fields(answer), ""), `"'<>`)
	if !strings.Contains(url, "?") {
		url = redirectURI + "?" + url
	}
	if query := parse.Query(url); !query.Has("code") && !query.Has("error") {
		return nil, &trace.Halt{Kind: trace.HaltSettings, Detail: "What was pasted has no code or error parameter. Paste the whole address that begins with " + redirectURI + "."}
	}
	return &trace.Callback{URL: url, Method: http.MethodGet}, nil
}
