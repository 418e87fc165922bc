package flow

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// TryRefusals sends what every client will send one day: a session id, a refresh token and a client id that the server
// does not know. It may end a disposable login, so nothing but Close should follow it.
func (w *Walker) TryRefusals(ctx context.Context) {
	known := w.State()
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	requests := w.madeUpGrants(known)
	if known.Session != nil && known.Session.ID != "" && !known.Session.OverSSE {
		stranger := *known.Session
		stranger.ID = lookalike("session", stranger.ID)
		known.Session = &stranger
		requests = append(requests, w.mcp.Build(known, listTools).For(trace.ProbeDeadSession))
	}
	if len(requests) == 0 && !known.Token.IsBound() || ctx.Err() != nil {
		return
	}
	_ = w.aside(trace.StepRefusals, func(a *attempt) chain.Conclusion { // It finds no errors.
		w.tryWithoutProof(ctx, a)
		var closing sync.WaitGroup
		closing.Go(w.conversation.close) // That needs the token, which a strict server revokes below.
		a.DoAll(ctx, requests...)
		closing.Wait()
		if spent := w.spentToken(); spent != nil {
			a.DoAll(ctx, refreshAs(w.tokens.caller(), spent, trace.ProbeSpentRefresh)...)
		}
		return chain.Passed("sent what the server no longer knows")
	})
}

// madeUpGrants spend nothing, since their refresh token is made up.
func (w *Walker) madeUpGrants(known chain.State) []wire.Request {
	if !w.tokens.canRefresh() {
		return nil
	}
	madeUp := &trace.Token{Refresh: lookalike("refresh", known.Token.Refresh), Resource: known.Token.Resource}
	requests := refreshAs(w.tokens.caller(), madeUp, trace.ProbeDeadRefresh)
	if client := *w.tokens.login.Client; client.Identity == trace.Registered { // No other kind of client can replace itself.
		client.ID = lookalike("client", client.ID)
		requests = append(requests, refreshAs(w.tokens.callerAt(w.tokens.login.Server, client), madeUp, trace.ProbeDeadClient)...)
	}
	return requests
}

// refreshAs is empty if the client's key cannot sign, which the walk has reported.
func refreshAs(caller oauth.Caller, token *trace.Token, purpose trace.Purpose) []wire.Request {
	request, err := caller.Grant(oauth.RefreshGrant(token))
	if err != nil {
		return nil
	}
	return []wire.Request{request.For(purpose)}
}

// spentToken is a refresh token that this walk has rotated away, or nil. Sending it may end every login of
// the client, so that must be one which this run has registered for itself.
func (w *Walker) spentToken() (spent *trace.Token) {
	known := w.State()
	if !w.config.Disposable || w.config.Stored != nil || !w.tokens.canRefresh() || w.tokens.login.Client.Identity != trace.Registered {
		return nil
	}
	w.record.Read(func(walk *chain.Walk) {
		if x := walk.Exchange(known.Token.Exchange); x != nil && known.Token.Rotated {
			spent = &trace.Token{Refresh: parse.Form(x.Body).Get("refresh_token"), Resource: known.Token.Resource}
		}
	})
	return spent
}

// lookalike has the length and punctuation of a real value, so that it is unknown rather than malformed.
// It has hexadecimal digits, as a UUID does, and is the same in every run, so that two records can be compared.
func lookalike(kind, genuine string) string {
	digits := fmt.Sprintf("%x", sha256.Sum256([]byte(kind)))
	made := []byte(genuine)
	for i, c := range made {
		if !strings.ContainsRune("-_.:", rune(c)) {
			made[i] = digits[i%len(digits)]
		}
	}
	return string(made)
}
