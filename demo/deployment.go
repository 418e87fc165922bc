package demo

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

const (
	mcpPath         = "/mcp"
	resourceDocPath = "/.well-known/oauth-protected-resource"
	serverDocPath   = "/.well-known/oauth-authorization-server"
	registerPath    = "/register"
	authorizePath   = "/authorize"
	tokenPath       = "/token"
	revokePath      = "/revoke"
	keysPath        = "/jwks.json"
)

// A deployment is the server's configuration and the handlers built from it.
// Twists change the healthy one; Repair swaps in another over the same data.
type deployment struct {
	*Server
	firstSite, secondSite *http.ServeMux
	certificate           func() (*tls.Certificate, error)

	// Settings.
	issuer           string // what the authorization server calls itself
	resource         func(origin string) string
	pointerPath      string // where the challenge says the resource metadata is; "" for no pointer
	resourceDocPaths []string
	serverDocPath    string
	challengeScope   string
	grantable        []string
	tools            []tool
	approveAtOnce    bool
	consentStatus    int
	consentPolicy    string
	protectAll       bool
	exactPort        bool
	requireProof     bool
	issuerProofs     proofPolicy
	resourceProofs   proofPolicy
	off              safeguard

	// Hooks, in the order that a login meets them.
	leaf        edits[*x509.Certificate]
	proxies     []proxy
	gates       []gate
	resourceDoc edits[*resourceMetadata]
	serverDoc   edits[*serverMetadata]
	registering checks[*client]
	authorizing checks[*authorization]
	callback    edits[url.Values]
	exchanging  checks[*http.Request]
	claims      edits[*claims]
	sign        func(*claims) (string, error)
	sendToken   func(http.ResponseWriter, tokenReply)
	verify      func(token, origin string) (*access, error)
}

// A safeguard is something that a healthy server does and a twist can turn off.
type safeguard uint

const (
	corsHeaders safeguard = 1 << iota
	originCheck
	pkceCheck
	singleUseCodes
	redirectCheck
	singleUseRefresh
	audienceCheck
	tokenBinding
	proofCheck
)

func (d *deployment) keeps(s safeguard) bool { return d.off&s == 0 }

// edits change a value before it is sent.
type edits[T any] []func(T)

func (e *edits[T]) add(edit func(T)) { *e = append(*e, edit) }

func (e *edits[T]) apply(value T) {
	for _, edit := range *e {
		edit(value)
	}
}

// checks may change a request, or refuse it.
type checks[T any] []func(T) *oauthError

func (c *checks[T]) add(check func(T) *oauthError) { *c = append(*c, check) }

func (c *checks[T]) refuseAll(refusal *oauthError) { c.add(func(T) *oauthError { return refusal }) }

func (c *checks[T]) refuseIf(matches func(T) bool, refusal *oauthError) {
	c.add(func(request T) *oauthError {
		if matches(request) {
			return refusal
		}
		return nil
	})
}

func (c *checks[T]) run(value T) *oauthError {
	for _, check := range *c {
		if refusal := check(value); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (s *Server) healthy() *deployment {
	path := strings.TrimPrefix(s.URL, s.origin)
	d := &deployment{
		Server:         s,
		firstSite:      http.NewServeMux(),
		secondSite:     http.NewServeMux(),
		issuer:         s.Issuer,
		resource:       func(origin string) string { return origin + path },
		serverDocPath:  serverDocPath + strings.TrimPrefix(s.Issuer, s.authOrigin),
		challengeScope: scopeRead,
		grantable:      append(noteScopes(), scopeOffline),
		tools:          s.tools(),
		approveAtOnce:  s.opts.AutoApprove,
		consentStatus:  http.StatusSeeOther,
		consentPolicy:  pagePolicy,
		sign:           s.ledger.key.sign,
		sendToken:      func(w http.ResponseWriter, reply tokenReply) { sendJSON(w, http.StatusOK, reply) },
	}
	d.issuerProofs, d.resourceProofs = s.healthyProofPolicy(), s.healthyProofPolicy()
	d.issuerProofs.origin = func(*http.Request) string { return s.authOrigin }
	d.verify, d.certificate = d.verifyToken, sync.OnceValues(d.issueCertificate)
	if s.opts.Era != March {
		d.pointerPath = resourceDocPath + path
		d.resourceDocPaths = []string{resourceDocPath + mcpPath, resourceDocPath}
	}
	return d
}

func (s *Server) deploy(twists ...twist) {
	d := s.healthy()
	for _, t := range twists {
		if t.apply != nil {
			t.apply(d)
		}
	}
	d.routeResource(d.firstSite)
	s.routeOwner(d.firstSite)
	d.firstSite.Handle(linkPath+"{id}", http.NewCrossOriginProtection().Handler(http.HandlerFunc(s.serveLink)))
	if s.opts.Era == March {
		d.routeAuthorization(d.firstSite)
	} else {
		d.routeAuthorization(d.secondSite)
	}
	s.live.Store(d)
}

func (d *deployment) routeResource(mux *http.ServeMux) {
	endpoint := d.loopbackOriginsOnly(d.cors(d.serveMCP, http.MethodGet, http.MethodPost, http.MethodDelete))
	mux.Handle(mcpPath, endpoint)
	mux.Handle(mcpPath+"/{$}", endpoint)
	if d.URL == d.origin {
		mux.Handle("/{$}", endpoint)
	}
	for _, path := range d.resourceDocPaths {
		mux.Handle(path, d.cors(d.serveResourceMetadata, http.MethodGet))
	}
}

func (d *deployment) routeAuthorization(mux *http.ServeMux) {
	mux.Handle(d.serverDocPath, d.cors(d.serveServerMetadata, http.MethodGet))
	mux.Handle(keysPath, d.cors(d.serveKeys, http.MethodGet))
	mux.Handle(registerPath, d.cors(oauthEndpoint(d.register), http.MethodPost))
	mux.Handle(tokenPath, d.cors(oauthEndpoint(d.exchange), http.MethodPost))
	mux.Handle(revokePath, d.cors(oauthEndpoint(d.revokeToken), http.MethodPost))
	mux.HandleFunc("GET "+authorizePath, d.authorize)
	mux.HandleFunc("POST "+authorizePath, d.decide)
	d.routeFederation(mux)
}

// originOf is the name that the client reached the server by, so that
// localhost works as well as the address.
func (s *Server) originOf(r *http.Request) string {
	origin := "http://" + r.Host
	if r.TLS != nil {
		origin = "https://" + r.Host
	}
	if slices.Contains(s.aliases, origin) {
		return origin
	}
	return s.origin
}

// names reports whether a resource indicator means the MCP endpoint at origin.
func (d *deployment) names(resource, origin string) bool {
	resource = strings.TrimSuffix(resource, "/")
	return resource == d.resource(origin) || resource == origin+mcpPath
}
