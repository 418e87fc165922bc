package flow

import (
	"cmp"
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

// chooseScopes follows the specification's scope selection, and says where the choice came from.
func (w *Walker) chooseScopes(known chain.State) (scopes []string, from string) {
	switch {
	case w.scopes != nil:
		return w.scopes, "those wanted so far"
	case w.replacesLogin(known) && w.config.Scopes != nil:
		return w.former, "--scope, and any step-up since"
	case w.replacesLogin(known):
		return slices.Concat(w.former, chain.Without(known.Challenge.Scopes(), w.former)), "the former login, and the challenge"
	case w.config.Scopes != nil:
		return *w.config.Scopes, "--scope"
	case len(known.Challenge.Scopes()) > 0:
		scopes, from = known.Challenge.Scopes(), "the challenge"
	case known.Resource != nil && len(known.Resource.Scopes) > 0:
		scopes, from = known.Resource.Scopes, "the resource's scopes_supported"
	default:
		return nil, "nothing names a scope"
	}
	const offline = "offline_access"
	if !w.config.ClientCredentials && !slices.Contains(scopes, offline) && slices.Contains(known.Server.List("scopes_supported"), offline) {
		return append(slices.Clone(scopes), offline), from + "; offline_access asks for a refresh token"
	}
	return scopes, from
}

// replacesLogin reports whether a former login's scopes carry over. Another issuer may not know them.
func (w *Walker) replacesLogin(known chain.State) bool {
	return len(w.former) > 0 && w.grantor.Client != nil && w.grantor.Client.Issuer == known.Issuer.URL
}

// grantNotes lists the parameters that say what the token is for.
func (w *Walker) grantNotes(known chain.State) []trace.Note {
	scopes, from := w.chooseScopes(known)
	resource := trace.Note{Name: "resource", Value: w.endpoint(), From: "the endpoint's URL"}
	if w.config.Resource != nil {
		resource.Value, resource.From = *w.config.Resource, "--resource"
	} else if known.Resource != nil && known.Resource.Resource != "" {
		resource.Value, resource.From = known.Resource.Resource, "the resource metadata"
	}
	notes := []trace.Note{{Name: "scope", Value: strings.Join(scopes, " "), From: from}, resource}
	if slices.Contains(scopes, "offline_access") && known.Server.Field("id_token_signing_alg_values_supported").Exists() {
		notes = append(notes, trace.Note{Name: "prompt", Value: "consent", From: "OpenID Connect wants it with offline_access"})
	}
	for _, param := range w.config.Params {
		notes = slices.DeleteFunc(notes, func(n trace.Note) bool { return n.Name == param.Name && n.From != "--param" })
		notes = append(notes, trace.Note{Name: param.Name, Value: param.Value, From: "--param"})
	}
	return notes
}

// grantParams records those parameters with their origins, and returns them.
func (w *Walker) grantParams(leg *wire.Leg) (params parse.Fields) {
	for _, note := range w.grantNotes(leg.State()) {
		leg.Note(note.Name, note.Value, note.From)
		params = append(params, parse.Field{Name: note.Name, Value: note.Value})
	}
	return params
}

func (w *Walker) authorize(ctx context.Context, leg *wire.Leg) (trace.Ended, error) {
	authorization := oauth.NewAuthorization(leg.State(), w.grantParams(leg))
	authorization.URL, authorization.Mode = wire.WithQuery(authorization.URL, leg.TakeParams()), string(w.config.Mode)
	leg.Learn(trace.Facts{Authorization: authorization})
	if !parse.Secure(authorization.URL) {
		return halted(trace.HaltUnsafeURL, leg.State().Server.Text("authorization_endpoint"))
	}

	var callback *trace.Callback
	var err error
	if w.config.Mode == Follow {
		callback = oauth.Follow(ctx, leg, authorization.URL, false)
	} else if callback, err = w.awaitPerson(ctx, leg, authorization); err != nil {
		return trace.Ended{}, err
	}
	if callback == nil {
		return halted(trace.HaltNoCallback, "")
	}
	if leg.Learn(trace.Facts{Callback: callback}); callback.Params().Get("code") == "" {
		return trace.Ended{}, errReply
	}
	return passed("approved for " + cmp.Or(authorization.Param("scope"), "the default scopes"))
}

// awaitPerson waits for whichever comes first: the browser at the listener, or the person's answer.
func (w *Walker) awaitPerson(parent context.Context, leg *wire.Leg, authorization *trace.Authorization) (*trace.Callback, error) {
	if err := leg.Admit(parent, authorization.URL); err != nil {
		return nil, &trace.Halt{Kind: trace.HaltPrivate, Detail: err.Error()}
	}
	if w.config.Mode == Browser {
		if err := w.listen(leg.State().Client.RedirectURI); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(parent, browserPatience)
	defer cancel()
	arrivals, arrived := make(chan *trace.Callback, 1), make(chan *trace.Callback, 1)
	if w.listener != nil {
		defer w.listener.Expect(leg, authorization.Param("state"), arrivals, func(x *chain.Exchange) {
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

	answer, err := w.ask(ctx, leg, trace.Question{Kind: trace.AskBrowser, Prompt: w.showURL(authorization.URL), URL: authorization.URL})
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
func (w *Walker) showURL(url string) string {
	if w.config.Mode == Paste {
		return "Open this URL in any browser and log in. Then paste the address that the browser ends on, even if its page does not load."
	}
	if err := w.config.OpenBrowser(url); err != nil {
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
