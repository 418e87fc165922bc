package rules_test

import (
	"crypto/ed25519"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"

	"mcpwalk/demo"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func comparing(r *rig) { r.config.Replicas = true }

// onlySamples refuses every other request of those that the walk itself does not send.
func onlySamples(route string, refusal http.HandlerFunc) setup {
	return func(r *rig) {
		turn, walked := everyOther(), 0
		var mu sync.Mutex
		refuseIf(route, func(request *http.Request) bool {
			mu.Lock()
			defer mu.Unlock()
			walked++
			return walked > 1 && turn(request)
		}, refusal)(r)
	}
}

func byTurns(one, other http.HandlerFunc) http.HandlerFunc {
	turn := everyOther()
	return func(w http.ResponseWriter, r *http.Request) {
		map[bool]http.HandlerFunc{true: one, false: other}[turn(r)](w, r)
	}
}

// newKey returns a public key as JSON, and a token that it verifies. Every key has the same kid.
func newKey() (key, token string) {
	public, private, _ := ed25519.GenerateKey(nil)
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, nil)
	signed, _ := signer.Sign([]byte(`{"sub":"someone"}`))
	token, _ = signed.CompactSerialize()
	encoded, _ := json.Marshal(jose.JSONWebKey{Key: public, KeyID: "main"})
	return string(encoded), token
}

// keysByTurns has two instances take turns at jwks_uri.
func keysByTurns(one, other string) setup {
	return func(r *rig) {
		r.mock.On(ServerPath, ServerMetadata(`"jwks_uri":"$/keys",`))
		r.mock.On("/keys", byTurns(Send(200, `{"keys":[`+one+`]}`), Send(200, `{"keys":[`+other+`]}`)))
	}
}

// accepting makes a token the one that is issued and accepted.
func accepting(token string) setup {
	return func(r *rig) {
		r.mock.On("/token", Issuing(token)).On("/mcp", func(w http.ResponseWriter, request *http.Request) {
			if request.Header.Get("Authorization") == "Bearer "+token {
				r.mock.ServeOpenly(w, request)
			} else {
				Challenge(w, request)
			}
		})
	}
}

// limitedTo allows that many requests on all routes together, and then none for a while.
func limitedTo(allowed int, window time.Duration, refusal http.HandlerFunc) setup {
	return func(r *rig) {
		var mu sync.Mutex
		used, since := 0, time.Now()
		over := func(*http.Request) bool {
			mu.Lock()
			defer mu.Unlock()
			if time.Since(since) > window {
				used, since = 0, time.Now()
			}
			used++
			return used > allowed
		}
		for _, route := range []string{"/mcp", ResourcePath, ServerPath, "/register", "/authorize", "/token"} {
			refuseIf(route, over, refusal)(r)
		}
	}
}

func replicaCases() []row {
	key, token := newKey()
	otherKey, _ := newKey()
	otherIssuer := ServerMetadata(`"issuer":"$/inner",`)
	coinToss := func(*http.Request) bool { return rand.IntN(2) == 0 }
	withNonce := func(w http.ResponseWriter, r *http.Request) {
		scopes := []string{`["read","write"]`, `["write","read"]`}[rand.IntN(2)]
		ServerMetadata(`"scopes_supported":`+scopes+`,"generated":"`+time.Now().String()+`",`)(w, r)
	}
	cases := []row{
		when("instances that agree", comparing),
		when("documents that differ in order and date", comparing, on(ServerPath, withNonce)),
		when("a key set that has grown", comparing, withoutLogin, keysByTurns(key, key+","+otherKey)),
		when("a new key that signs nothing yet", comparing, keysByTurns(key, key+","+otherKey), accepting(token)),
		when("one reply goes wrong in the burst", comparing, on("tools/list", InTurn(Answer(Tools), Send(502, ""), Answer(Tools)))),
		when("the samples meet a rate limit", comparing, limitedTo(40, time.Second, Send(429, ""))).waiting(),
		when("the samples use up a long window", comparing, limitedTo(40, 6*time.Second, Send(429, "", "Retry-After", "6"))).waiting(),

		when("the token's key is on one instance", comparing, keysByTurns(key, otherKey), accepting(token)).
			fails("token replica-keys").on(trace.AuthServer).saying("only 6 of 12"),
		when("instances have no key in common", comparing, withoutLogin, keysByTurns(key, otherKey)).warns("replica-keys"),
		when("one instance has another issuer", comparing, withoutLogin, on(ServerPath, byTurns(otherIssuer, ServerMetadata("")))).
			fails("server-metadata unsteady").saying("issuer=$/inner").waiting(),
		when("one instance has no resource metadata", comparing, withoutLogin, refuseIf(ResourcePath, everyOther(), Send(404, ""))).
			fails("resource-metadata unsteady").waiting(),
		when("one instance does not know the client", comparing, onlySamples("/authorize", Send(400, "Unknown client"))).
			fails("authorize unsteady").saying("6 × 400: Unknown client").waiting(),
		when("one instance refuses the token", comparing, onlySamples("tools/list", Challenge)).fails("token unsteady").saying("accepted and refused").waiting(),
		when("one instance does not know the session", comparing, withSessions, onlySamples("tools/list", RPCError(400, -32000, "No such session"))).
			fails("session unsteady").saying("Mcp-Session-Id").waiting(),
		when("a random balancer scatters a session", comparing, withSessions, refuseIf("tools/list", coinToss, RPCError(400, -32000, "No such session"))).
			fails("session unsteady").waiting(),
		when("instances list different tools", comparing, on("tools/list", byTurns(Answer(Tools), Answer(`{"tools":[]}`)))).warns("replicas-differ").saying("read, write").waiting(),
		when("without a login the samples post nothing", comparing, withoutLogin).and(posts("/token", 0)).and(posts("/register", 0)),
	}
	for _, era := range []demo.Era{demo.Modern, demo.Sessions} {
		cases = append(cases, when("the demo of "+string(era)+" agrees with itself", comparing, onDemo(demo.Options{Era: era}), tryingRefusals))
	}
	return cases
}
