package har

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// search plays a run of look-ups up to the first that gave a document. Broken says that one got a 5xx, a 429 or no reply.
func (r *replay) search(a *attempt, purpose trace.Purpose) (found, broken bool) {
	for r.nextIs(has(purpose)) {
		if found || broken || a.blind { // these would only overwrite what the search came to
			r.rest = r.rest[1:]
			continue
		}
		x := r.record(a)
		_, unread := parse.Object(x.Response.Body)
		found = x.OK() && unread == nil
		broken = x.Response.Failure != nil || x.Response.Status >= 500 || x.Response.Status == http.StatusTooManyRequests
	}
	return found, broken
}

func (r *replay) findResource() {
	a := r.begin(trace.StepResourceMetadata)
	found, broken := r.search(a, trace.ForResource)
	legacyFollows := r.later(foundServer)
	switch known := r.State(); {
	case found:
		r.pass(a, "resource "+known.Resource.Resource)
	case !broken && known.Challenge.Pointer() == "" && legacyFollows:
		a.Learn(trace.Facts{Issuer: &trace.Issuer{URL: parse.Origin(r.endpoint), Legacy: true}})
		r.end(a, trace.Skipped, "none: legacy discovery (2025-03-26)", "")
	case !broken && known.Challenge == nil:
		r.end(a, trace.Skipped, "none", "")
	default:
		r.halt(a, trace.HaltReply)
	}
}

func (r *replay) findServer() {
	issuer := r.issuerAt(r.rest[0].first().URL)
	a := r.begin(trace.StepServerMetadata)
	a.Learn(trace.Facts{Issuer: issuer})
	if found, _ := r.search(a, trace.ForServer); !found {
		r.halt(a, trace.HaltReply)
		return
	}
	r.pass(a, "issuer "+issuer.URL)
	server := r.State().Server
	closed := server.Text("registration_endpoint") == "" && !server.Field("client_id_metadata_document_supported").Bool()
	if closed && len(r.rest) == 0 && r.State().Client == nil && !r.failed { // the client gave up here, with no id
		r.halt(r.beginNow(trace.StepRegister), trace.HaltNoIdentity)
	}
}

// issuerAt works out which issuer the client had in mind when it looked at a URL.
func (r *replay) issuerAt(url string) *trace.Issuer {
	resource := r.State().Resource
	if resource == nil || len(resource.Servers) == 0 {
		return &trace.Issuer{URL: parse.Origin(url), Legacy: true}
	}
	chosen := slices.IndexFunc(resource.Servers, func(issuer string) bool {
		standard, _ := parse.ServerLocations(issuer)
		return slices.ContainsFunc(standard, func(l parse.Location) bool { return l.URL == url })
	})
	return &trace.Issuer{URL: resource.Servers[max(chosen, 0)]}
}

func (r *replay) issuerURL() string { return cmp.Or(r.State().Issuer, &trace.Issuer{}).URL }

func (r *replay) register() {
	a := r.begin(trace.StepRegister)
	client := chain.ReadClient(r.record(a), r.issuerURL())
	if client == nil {
		r.halt(a, trace.HaltReply)
		return
	}
	a.Learn(trace.Facts{Client: client})
	r.pass(a, "client "+client.ID)
}

// identify records a client whose registration the archive does not hold.
func (r *replay) identify(a *attempt, params, headers parse.Fields) {
	client := &trace.Client{
		ID: params.Get("client_id"), Secret: params.Get("client_secret"), RedirectURI: params.Get("redirect_uri"),
		AuthMethod: "none", Issuer: r.issuerURL(), Identity: trace.PreRegistered,
	}
	if encoded, isBasic := strings.CutPrefix(headers.Get("Authorization"), "Basic "); isBasic {
		pair, _ := base64.StdEncoding.DecodeString(encoded) // a masked one gives no id
		id, secret, _ := strings.Cut(string(pair), ":")
		client.ID, client.Secret, client.AuthMethod = parse.Unescape(id), parse.Unescape(secret), "client_secret_basic"
	} else if client.Secret != "" {
		client.AuthMethod = "client_secret_post"
	}
	if strings.HasPrefix(client.ID, "https://") {
		client.Identity = trace.MetadataDocument
	}
	if known := r.State().Client; client.ID != "" && (known == nil || known.Identity != trace.Registered || known.ID != client.ID) {
		a.Learn(trace.Facts{Client: client})
	}
}

var formValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\bvalue=("[^"]*"|'[^']*'|[^\s>]*)`) })

func (r *replay) authorize() {
	pages := r.rest[0]
	last := pages.last()
	var callback *trace.Callback
	if to := last.Response.Redirect; to != nil && to.Reason == trace.AtCallback {
		callback = &trace.Callback{URL: to.To, Method: http.MethodGet}
		if last.Response.Status >= http.StatusTemporaryRedirect {
			callback.Method = last.Method
		}
	} else if last.Purpose == trace.ForCallback {
		callback = &trace.Callback{URL: last.URL, Method: last.Method}
	}
	// What a person typed, and the pages that they passed, hold secrets under names that no mask knows.
	// Only the last page of a login that went no further is kept, because it may say why.
	shown, arrived := last, last.calledBack || last.Purpose == trace.ForCallback || r.later(askedForToken)
	if callback != nil && len(pages) > 1 {
		shown = pages[len(pages)-2]
	}
	lastPage := formValue().ReplaceAllString(shown.Response.Body, `value=""`)
	for _, x := range pages {
		x.Body, x.Response.Body, x.bodyMissing = "", "", false
	}
	if callback == nil || !arrived {
		shown.Response.Body = lastPage
	}
	a, url := r.begin(trace.StepAuthorize), pages.first().URL
	r.identify(a, parse.Query(url), nil)
	a.Learn(trace.Facts{Authorization: &trace.Authorization{URL: url, Mode: "browser"}})
	switch r.record(a); {
	case callback == nil && arrived:
		r.end(a, trace.Skipped, "the archive lacks the callback", "")
		return
	case callback == nil:
		r.halt(a, trace.HaltNoCallback)
		return
	}
	if a.Learn(trace.Facts{Callback: callback}); callback.Params().Get("code") == "" {
		r.halt(a, trace.HaltReply)
		return
	}
	r.pass(a, "approved for "+cmp.Or(parse.Query(url).Get("scope"), "the default scopes"))
}

func (r *replay) grant() {
	sent, step, before := r.rest[0].first(), trace.StepToken, r.State().Token
	form := parse.Form(sent.Body)
	if form.Has("refresh_token") {
		step = trace.StepRefresh
	}
	a := r.begin(step)
	r.identify(a, form, sent.Headers)
	r.record(a)
	switch token := r.State().Token; {
	case token != before:
		r.pass(a, strings.TrimSpace("granted "+strings.Join(token.Granted, " ")))
	case step == trace.StepRefresh && r.later(usedBrowser):
		r.end(a, trace.Deferred, "refused: a new login is needed", "")
	default:
		r.halt(a, trace.HaltReply)
	}
}
