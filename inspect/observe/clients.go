package observe

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// client is one of a recording's clients, with the signs by which its requests are told from the others'.
type client struct {
	*Observer
	signs
	repeats map[string]int       // by repeatOf
	shown   map[parse.Field]bool // the credential headers that it has sent in the chain
}

// signs say who may have sent a request. Unlike its credentials, two clients can share them.
type signs struct {
	origin, network string
	product         string // in the User-Agent
	name            string // in clientInfo, if the request has that
}

func signsOf(p Passage) signs {
	product, _, _ := strings.Cut(p.Headers.Get("User-Agent"), "/")
	if product == "undici" { // Node has two names, and one client uses both.
		product = "node"
	}
	return signs{parse.Origin(p.URL), p.Network, product, p.ClientInfo().Get("name").Str}
}

// fit reports whether two sets of signs could be one client's.
func (s signs) fit(other signs) bool {
	if s.name != "" && other.name != "" {
		return s.name == other.name && s.network == other.network
	}
	return s.product == other.product && s.network == other.network
}

// credentialsIn lists the values in a request that only one client has.
func credentialsIn(x *chain.Exchange) []string {
	if x.RPC.Method != "" {
		return []string{x.PresentedToken(), x.Headers.Get("Mcp-Session-Id")}
	}
	query, form := parse.Query(x.URL), parse.Form(x.Body)
	return []string{
		x.PresentedToken(), x.Headers.Get("Mcp-Session-Id"), form.Get("refresh_token"), form.Get("code"), query.Get("state"),
		parse.Query(x.Response.Headers.Get("Location")).Get("state"), query.Get("client_id"), form.Get("client_id"),
	}
}

// credentialsGiven lists those that an exchange gives its client. A client id counts only if it was made for that client.
func credentialsGiven(x *chain.Exchange) []string {
	given := []string{
		x.PresentedToken(), x.Response.Headers.Get("Mcp-Session-Id"),
		parse.Query(x.URL).Get("state"), parse.Query(x.Response.Headers.Get("Location")).Get("code"),
	}
	if x.RPC.Method == "" && x.Method == http.MethodPost {
		reply, _ := chain.OAuthReply(x.Response)
		given = append(given, reply.Get("access_token").Str, reply.Get("refresh_token").Str)
		if isRegistration(x) {
			given = append(given, reply.Get("client_id").Str)
		}
	}
	return given
}

func isRegistration(x *chain.Exchange) bool {
	return x.RPC.Method == "" && gjson.Get(x.Body, "redirect_uris").Exists()
}

// knownSender finds the client that a request is from, or returns nil if it seems to be a new one.
func (r *Recording) knownSender(p Passage) *client {
	if !r.listening {
		return r.latest(func(*client) bool { return true })
	}
	for _, credential := range credentialsIn(p.Exchange) {
		if owner := r.owners[credential]; owner != nil {
			return owner
		}
	}
	sent := signsOf(p)
	atOrigin := func(c *client) bool { return c.origin == sent.origin }
	alike := func(c *client) bool { return atOrigin(c) && c.fit(sent) }
	loggingIn := func(c *client) bool { return atOrigin(c) && c.isLoggingIn() }
	alikeLoggingIn := r.latest(func(c *client) bool { return alike(c) && loggingIn(c) })
	switch {
	case isHandshake(p.Exchange):
		return cmp.Or(alikeLoggingIn, r.latest(func(c *client) bool { return alike(c) && !c.hasSentToken() }))
	case p.RPC.Method != "", parse.SamePlace(p.URL, r.endpointAt(sent.origin)):
		return cmp.Or(alikeLoggingIn, r.latest(alike))
	}
	// A browser has signs of its own, and some hosts log in with another HTTP library than they speak MCP with.
	browsing := r.latest(func(c *client) bool {
		return c.visit != nil && !isAuthorization(p.Exchange) && c.visit.leadsTo(p.Exchange)
	})
	return cmp.Or(browsing, alikeLoggingIn, r.latest(alike), r.latest(loggingIn))
}

func (r *Recording) latest(fits func(*client) bool) *client {
	for _, c := range slices.Backward(r.clients) {
		if fits(c) {
			return c
		}
	}
	return nil
}

// openMCP is the request of an MCP attempt that has not been concluded yet, or nil.
func (c *client) openMCP() *chain.Exchange {
	if c.open == nil || c.open.latest == nil || c.open.latest.Purpose != trace.ForMCP {
		return nil
	}
	return c.open.latest
}

func (c *client) isLoggingIn() bool {
	if x := c.openMCP(); x != nil {
		return !x.OK()
	}
	return !c.live.admitted || !c.live.sentToken && c.record.State().Resource != nil
}

func (c *client) hasSentToken() bool {
	x := c.openMCP()
	return c.live.sentToken || x != nil && x.PresentedToken() != ""
}

// endpointAt is the endpoint as a client knows it that has dialled the origin.
func (r *Recording) endpointAt(origin string) string {
	if !r.listening {
		return r.endpoint
	}
	return origin + parse.URL(r.endpoint).RequestURI()
}

// newClient makes a client that is not yet one of the recording's.
func (r *Recording) newClient(s signs) *client {
	o := New(r.endpointAt(s.origin), r.log, r.decide)
	o.live, o.sorter.isLive = &live{listening: r.listening, flags: r.flags, tokens: map[string]*trace.Token{}}, true
	if r.listening && parse.Loopback(parse.URL(s.origin).Hostname()) {
		o.live.upstream = r.endpoint
	}
	return &client{o, s, map[string]int{}, map[parse.Field]bool{}}
}

// soleClient is the client of a forward proxy, or the stand-in for one that never came.
func (r *Recording) soleClient() *client {
	if len(r.clients) == 0 {
		r.clients = append(r.clients, r.newClient(signs{origin: parse.Origin(r.endpoint)}))
	}
	return r.clients[0]
}

// concerns reports whether an exchange is a part of the client's chain.
func (c *client) concerns(p Passage) bool {
	isHop := slices.ContainsFunc(c.redirected, func(r request) bool { return r.last().Response.Redirect.To == p.URL })
	isPage := c.visit != nil && c.visit.leadsTo(p.Exchange)
	isStream := p.Standing && c.started && parse.SamePlace(p.URL, c.sorter.endpoint)
	return p.Method != http.MethodOptions && (c.sorter.purpose(p.Exchange) != "" || isHop || isPage || isStream)
}

// admit takes an exchange for a client's, and returns the client whose walk it goes into.
func (r *Recording) admit(c *client, p Passage) *client {
	if r.listening && isRegistration(p.Exchange) && c.hasRegistered() {
		c = r.twinOf(c)
	}
	if !slices.Contains(r.clients, c) && r.listening {
		c.record.Login = r.loginFor(c, p)
	}
	r.clients = append(slices.DeleteFunc(r.clients, func(other *client) bool { return other == c }), c)
	c.name = cmp.Or(c.name, p.ClientInfo().Get("name").Str)
	for _, credential := range credentialsGiven(p.Exchange) {
		if credential != "" && r.listening {
			r.owners[strings.Clone(credential)] = c
		}
	}
	for _, header := range credentialHeaders(p.Exchange) {
		c.shown[header] = true
	}
	c.recognise(p.Exchange)
	return c
}

func (c *client) hasRegistered() bool {
	isJustNow := c.open != nil && c.open.step == trace.StepRegister && c.open.latest.OK()
	return (isJustNow || c.live.registered) && !c.hasFailed()
}

// twinOf starts the walk of a client that could not be told from another until each had registered.
func (r *Recording) twinOf(c *client) *client {
	twin, known := r.newClient(c.signs), c.record.State()
	twin.sorter.origins, twin.sorter.pointers = maps.Clone(c.sorter.origins), maps.Clone(c.sorter.pointers)
	twin.live.host, twin.live.agent = c.live.host, c.live.agent
	twin.live.inherited = trace.Facts{Pointer: known.Pointer, Issuer: known.Issuer, Server: known.Server}
	return twin
}

// loginFor names a client's walk, in a way that no other of the recording has.
func (r *Recording) loginFor(c *client, p Passage) string {
	name := fmt.Sprintf("%.24s", cmp.Or(c.live.host, hosts.Recognise(p.Exchange), c.name, c.product, "client"))
	login := name
	for n := 2; r.latest(func(other *client) bool { return other.record.Login == login }) != nil; n++ {
		login = fmt.Sprint(name, " ", n)
	}
	return login
}
