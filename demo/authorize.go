package demo

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	browserCookie = "notes_browser"
	codeLifetime  = 10 * time.Minute
	person        = "demo-user"
)

// An authorization is what a client asked for.
type authorization struct {
	client      *client
	redirectURI string
	state       string
	challenge   string
	resource    string
	scopes      []string
	approvedAt  time.Time
}

// A consent is an authorization that one browser has been asked about.
type consent struct {
	*authorization
	browser string
}

func (d *deployment) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	a := &authorization{
		client:      d.ledger.clients.get(query.Get("client_id")),
		redirectURI: query.Get("redirect_uri"),
		state:       query.Get("state"),
		challenge:   query.Get("code_challenge"),
		resource:    query.Get("resource"),
		scopes:      strings.Fields(query.Get("scope")),
	}
	switch refusal := d.review(a, query); {
	case refusal != nil:
		d.reject(w, http.StatusFound, a, refusal)
	case d.approveAtOnce:
		d.approve(w, http.StatusFound, a, workspaces()[0])
	default:
		d.ask(w, r, a)
	}
}

func (d *deployment) review(a *authorization, query url.Values) *oauthError {
	switch {
	case a.client == nil:
		return unknownClient()
	case !d.mayRedirect(a.client, a.redirectURI):
		return refuseOnPage("invalid_request", "The redirect_uri is not registered for this client.")
	case query.Get("response_type") != "code":
		return refuse("unsupported_response_type", "response_type must be code.")
	case d.keeps(pkceCheck) && (a.challenge == "" || query.Get("code_challenge_method") != "S256"):
		return refuse("invalid_request", "PKCE with S256 is required.")
	}
	return cmp.Or(d.authorizing.run(a), d.checkTarget(a))
}

func unknownClient() *oauthError {
	return refuseOnPage("invalid_client", "Client ID not found. The client may have to register again.")
}

// checkTarget checks the resource and the scopes, after giving them their defaults.
func (d *deployment) checkTarget(a *authorization) *oauthError {
	a.resource = cmp.Or(a.resource, d.resource(d.origin))
	if d.keeps(audienceCheck) && !slices.ContainsFunc(d.aliases, func(origin string) bool { return d.names(a.resource, origin) }) {
		return refuse("invalid_target", "This server issues no tokens for that resource.")
	}
	if !a.asksForScope() {
		a.scopes = append([]string{scopeRead}, a.scopes...)
	}
	if unknown := without(a.scopes, d.grantable...); len(unknown) > 0 {
		return refuse("invalid_scope", "The client may not request the scope "+unknown[0]+".")
	}
	return nil
}

func (a *authorization) asksForScope() bool { return len(without(a.scopes, scopeOffline)) > 0 }

func without(list []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(unwanted, item) })
}

func (d *deployment) ask(w http.ResponseWriter, r *http.Request, a *authorization) {
	cookie, err := r.Cookie(browserCookie)
	if err != nil {
		cookie = &http.Cookie{Name: browserCookie, Value: d.secrets.mint(), Path: authorizePath, HttpOnly: true, SameSite: http.SameSiteLaxMode}
		http.SetCookie(w, cookie)
	}
	id := rand.Text()
	d.ledger.consents.put(id, &consent{a, cookie.Value})
	if d.opts.AutoApprove { // a fault of the form's still needs the form
		sendPage(w, http.StatusOK, d.consentPolicy+"; script-src 'unsafe-inline'", "Approving", selfApprovingForm(id))
		return
	}
	sendPage(w, http.StatusOK, d.consentPolicy, "Allow this client?", consentForm(id, a))
}

func (d *deployment) decide(w http.ResponseWriter, r *http.Request) {
	c := d.ledger.consents.take(r.PostFormValue("request"))
	cookie, err := r.Cookie(browserCookie)
	if c == nil || err != nil || cookie.Value != c.browser {
		sendErrorPage(w, refuse("invalid_request", "This form was already answered, or was opened in another browser. Start the login again."))
		return
	}
	all := workspaces()
	chosen := slices.IndexFunc(all, func(ws workspace) bool { return ws.id == r.PostFormValue("workspace") })
	switch {
	case r.PostFormValue("decision") != "approve":
		d.reject(w, d.consentStatus, c.authorization, denied())
	case chosen < 0:
		d.reject(w, d.consentStatus, c.authorization, refuse("invalid_request", "No workspace was chosen."))
	default:
		d.approve(w, d.consentStatus, c.authorization, all[chosen])
	}
}

func denied() *oauthError { return refuse("access_denied", "The user did not approve the request.") }

func (d *deployment) approve(w http.ResponseWriter, status int, a *authorization, ws workspace) {
	code := d.secrets.mint()
	a.approvedAt = time.Now()
	d.ledger.codes.put(code, &voucher{grant: &grant{authorization: a, connection: d.notes.connect(person, ws)}})
	d.callBack(w, status, a, url.Values{"code": {code}})
}

func (d *deployment) reject(w http.ResponseWriter, status int, a *authorization, refusal *oauthError) {
	if refusal.onPage {
		sendErrorPage(w, refusal)
		return
	}
	d.callBack(w, status, a, url.Values{"error": {refusal.Code}, "error_description": {refusal.Description}})
}

func (d *deployment) callBack(w http.ResponseWriter, status int, a *authorization, params url.Values) {
	if a.state != "" {
		params.Set("state", a.state)
	}
	params.Set("iss", d.issuer) // RFC 9207
	d.callback.apply(params)
	separator := "?"
	if strings.Contains(a.redirectURI, "?") {
		separator = "&"
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Location", a.redirectURI+separator+params.Encode())
	w.WriteHeader(status)
}
