package flow

import (
	"cmp"
	"context"
	"strings"

	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// identity gets the client its id at an issuer.
type identity struct {
	*link
	scopes  *scopes
	browser *browser

	credentials
	registered []string // the scopes that the client registered with
}

// credentials are the user's own.
type credentials struct {
	id, secret string
	boundTo    string // the one issuer that they go to
}

// kind says how to get a client id, in the specification's order. With none, the person must be asked.
func (i *identity) kind() trace.Identity {
	switch server := i.State().Server; {
	case i.id != "":
		return trace.PreRegistered
	case i.config.Grant == trace.Workload && i.config.ClientMetadataURL == "":
		return trace.Anonymous
	case i.config.ClientMetadataURL != "" && server.Field("client_id_metadata_document_supported").Bool():
		return trace.MetadataDocument
	case server.Text("registration_endpoint") != "" && i.config.Grant.NeedsBrowser():
		return trace.Registered
	}
	return ""
}

// fits reports whether the next authorization can use the client as it is.
func (i *identity) fits() bool {
	known := i.State()
	if known.Client == nil || !i.gotThrough(trace.StepRegister) || known.Client.Issuer != known.Issuer.URL {
		return false // A kept login's client does not count, as its callback port is long closed.
	}
	return len(i.registered) == 0 || len(chain.Without(i.scopes.wanted, i.registered)) == 0
}

func (i *identity) preview(task) []trace.Note {
	switch i.kind() {
	case trace.PreRegistered:
		return []trace.Note{{Name: "client_id", Value: i.id, From: "--client-id; nothing to send"}}
	case trace.MetadataDocument:
		return []trace.Note{{Name: "client_id", Value: i.config.ClientMetadataURL, From: "--client-metadata-url; its document is fetched, to check it"}}
	case trace.Anonymous:
		return []trace.Note{{Name: "client_id", Value: "none", From: "the assertion says who asks; nothing to send"}}
	case trace.Registered:
		return wire.Preview(i.registration(cmp.Or(i.config.RedirectURI, "http://127.0.0.1:<a free port>/callback")))
	}
	return []trace.Note{{Name: "client_id", Value: "to be asked for", From: "the server registers no client by itself"}}
}

func (i *identity) registration(redirectURI string) wire.Request {
	request := oauth.Registration(i.State().Server, redirectURI, i.config.ClientAuth, i.scopes.toRegister())
	if host := i.config.As; host != nil && len(i.changed(trace.ChangeRedirectURI, trace.ForRegister)) == 0 {
		return request.WithParams(parse.Pairs("redirect_uris", hosts.JSONList(chain.Union([]string{redirectURI}, host.Login.RedirectURIs))))
	}
	return request
}

func (i *identity) register(ctx context.Context, a *attempt) chain.Conclusion {
	redirectURI, err := i.browser.redirectURI()
	if err != nil {
		return haltedBy(err)
	}
	client := trace.Client{RedirectURI: redirectURI, Issuer: a.State().Issuer.URL, Identity: i.kind(), Grant: i.config.Grant}
	if i.config.ClientMetadataURL != "" && i.id == "" && client.Identity != trace.MetadataDocument {
		a.Append(trace.Event{Finding: new(rules.Reported("client-document-unused", "", 0))})
	}
	switch client.Identity {
	case trace.Registered:
		if i.config.Disposable && i.registrations.areSpent() {
			return chain.Halted(trace.HaltSettings, "This check has registered as many clients as it may, and needs another. Pass --client-id, or every scope with --scope.")
		}
		i.registered = i.scopes.toRegister()
		i.registrations.add(a.Do(ctx, i.registration(redirectURI)), i.config.Disposable)
		return a.Conclude()
	case trace.MetadataDocument:
		client.ID = i.config.ClientMetadataURL
		oauth.FetchClientDocument(ctx, a.Leg, client.ID)
	case trace.Anonymous:
	default:
		if err := i.bindCredentials(ctx, a, client); err != nil {
			return haltedBy(err)
		}
		client.ID, client.Secret, client.Identity = i.id, i.secret, trace.PreRegistered
	}
	client.AuthMethod = i.authMethod(client.Secret)
	a.Learn(trace.Facts{Client: &client})
	return a.Conclude()
}

func (i *identity) authMethod(secret string) string {
	switch {
	case i.config.ClientAuth != "":
		return i.config.ClientAuth
	case i.config.ClientKey != nil:
		return oauth.AuthJWT
	case secret != "":
		return oauth.PreferredAuth(i.State().Server, oauth.AuthBasic, oauth.AuthPost)
	}
	return oauth.AuthNone
}

// bindCredentials ties the user's own credentials to one issuer, so that a server cannot send them elsewhere.
func (i *identity) bindCredentials(ctx context.Context, a *attempt, client trace.Client) error {
	switch {
	case i.id == "":
		const prompt = "The authorization server takes only clients that were registered by hand. Register this redirect URI, then enter the client id."
		answer, err := i.ask(ctx, a.Leg, trace.Question{Kind: trace.AskClientID, Prompt: prompt, URL: client.RedirectURI})
		if err != nil || strings.TrimSpace(answer) == "" {
			return &trace.Halt{Kind: trace.HaltNoIdentity, Detail: client.RedirectURI}
		}
		i.id, i.secret, _ = strings.Cut(strings.TrimSpace(answer), " ")
	case i.config.Issuer != "": // Discovery has accepted no other.
	case i.boundTo != "" && i.boundTo != client.Issuer:
		return &trace.Halt{Kind: trace.HaltIssuerChanged, Detail: i.boundTo}
	case i.boundTo == "" && i.secret != "":
		question := trace.Question{Kind: trace.AskConfirm, Prompt: "The client secret will go to this issuer, and to no other.", URL: client.Issuer}
		if answer, err := i.ask(ctx, a.Leg, question); err != nil || answer != trace.AnswerYes {
			return &trace.Halt{Kind: trace.HaltCancelled, Detail: "The client secret was not sent."}
		}
	}
	i.boundTo = client.Issuer
	return nil
}
