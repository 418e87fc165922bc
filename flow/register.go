package flow

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// identity says how to get a client id, in the specification's order. With none, the person must be asked.
func (w *Walker) identity(server *trace.Server) trace.Identity {
	switch {
	case w.config.ClientID != "":
		return trace.PreRegistered
	case w.config.ClientMetadataURL != "" && server.Field("client_id_metadata_document_supported").Bool():
		return trace.MetadataDocument
	case server.Text("registration_endpoint") != "":
		return trace.Registered
	}
	return ""
}

func (w *Walker) register(ctx context.Context, leg *wire.Leg) (trace.Ended, error) {
	known := leg.State()
	redirectURI, err := w.redirectURI()
	if err != nil {
		return trace.Ended{}, err
	}
	client := &trace.Client{RedirectURI: redirectURI, Issuer: known.Issuer.URL, Identity: trace.PreRegistered}
	switch w.identity(known.Server) {
	case trace.PreRegistered:
		if err := w.bindCredentials(ctx, leg, client.Issuer); err != nil {
			return trace.Ended{}, err
		}
		client.ID, client.Secret = w.config.ClientID, w.config.ClientSecret
	case trace.MetadataDocument:
		client.ID, client.Identity = w.config.ClientMetadataURL, trace.MetadataDocument
	case trace.Registered:
		return w.registerDynamically(ctx, leg, redirectURI)
	default:
		prompt := "The authorization server takes only clients that were registered by hand. Register this redirect URI, then enter the client id."
		answer, err := w.ask(ctx, leg, trace.Question{Kind: trace.AskClientID, Prompt: prompt, URL: redirectURI})
		if client.ID, client.Secret, _ = strings.Cut(strings.TrimSpace(answer), " "); err != nil || client.ID == "" {
			return halted(trace.HaltNoIdentity, redirectURI)
		}
		w.config.ClientID, w.config.ClientSecret, w.boundTo = client.ID, client.Secret, client.Issuer
	}
	switch {
	case w.config.ClientAuth != "":
		client.AuthMethod = w.config.ClientAuth
	case w.config.ClientKey != nil:
		client.AuthMethod = oauth.AuthJWT
	case client.Secret != "":
		client.AuthMethod = oauth.PreferredAuth(known.Server, oauth.AuthBasic, oauth.AuthPost)
	default:
		client.AuthMethod = oauth.AuthNone
	}
	leg.Learn(trace.Facts{Client: client})
	if client.Secret != "" {
		return passed("pre-registered; the secret goes to " + client.Issuer)
	}
	return passed(string(client.Identity) + ", " + client.ID)
}

func (w *Walker) registerDynamically(ctx context.Context, leg *wire.Leg, redirectURI string) (trace.Ended, error) {
	before := leg.State()
	w.allowed = w.scopesToRegister(before)
	leg.Do(ctx, oauth.Registration(before.Server, redirectURI, w.config.ClientAuth, w.allowed))
	if client := leg.State().Client; client != before.Client {
		return passed("client " + client.ID)
	}
	return trace.Ended{}, errReply
}

// scopesToRegister covers later step-ups too. Some servers let a client ask only for what it
// registered; others refuse a registration that names a scope which their metadata does not list.
func (w *Walker) scopesToRegister(known chain.State) []string {
	wanted, _ := w.chooseScopes(known)
	listed := known.Server.List("scopes_supported")
	if len(wanted) == 0 || len(listed) > 0 && len(chain.Without(wanted, listed)) > 0 {
		return nil
	}
	wanted = slices.Clone(wanted)
	for _, scope := range cmp.Or(known.Resource, &chain.Resource{}).Scopes {
		if !slices.Contains(wanted, scope) && (len(listed) == 0 || slices.Contains(listed, scope)) {
			wanted = append(wanted, scope)
		}
	}
	return wanted
}

// clientFits reports whether the next authorization can use the client as it is.
func (w *Walker) clientFits() bool {
	known := w.State()
	stored := w.config.Stored != nil && known.Client == w.config.Stored.Client // its callback port is long closed
	return known.Client != nil && !stored && known.Client.Issuer == known.Issuer.URL &&
		(len(w.allowed) == 0 || len(chain.Without(w.scopes, w.allowed)) == 0)
}

// bindCredentials ties the user's own credentials to one issuer, so that a server cannot send them elsewhere.
func (w *Walker) bindCredentials(ctx context.Context, leg *wire.Leg, issuer string) error {
	if w.boundTo != "" && w.boundTo != issuer {
		return &trace.Halt{Kind: trace.HaltIssuerChanged, Detail: w.boundTo}
	}
	if w.boundTo == "" && w.config.ClientSecret != "" {
		question := trace.Question{Kind: trace.AskConfirm, Prompt: "The client secret will go to this issuer, and to no other.", URL: issuer}
		if answer, err := w.ask(ctx, leg, question); err != nil || answer != trace.AnswerYes {
			return &trace.Halt{Kind: trace.HaltCancelled, Detail: "The client secret was not sent."}
		}
	}
	w.boundTo = issuer
	return nil
}
