package cli_test

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

const methodNotFound = `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"Method not found"}}`

func TestGateThatRefusesDiscoveryIsPassed(t *testing.T) {
	for name, refusal := range map[string]http.HandlerFunc{
		"401 with -32601":      send(401, methodNotFound),
		"401 with no body":     send(401, ""),
		"401 with a challenge": challenge,
		"403 with no body":     send(403, ""),
		"403 with an error":    send(403, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Not allowed"}}`),
		"403 for a scope":      needsWrite,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMock(t).on("server/discover", refusal)
			m.do(t, "check", "--login", "--json").exits(0).warnsOf("discover-refused")
			m.do(t, "call", "read").exits(0).prints("done")
			m.do(t, "call", "read", "--token", mockToken).exits(0).prints("done")
			m.do(t, "call", "read", "--token", "another-token-93c1", "--json").endsAs(trace.CallFailed).blames("connect token-rejected")
		})
	}
}

func TestOpenServerThatRefusesDiscoveryNeedsNoLogin(t *testing.T) {
	newMock(t).open().on("server/discover", send(401, methodNotFound)).do(t, "check").exits(0).prints("needs no login")
	newMock(t).open().on("server/discover", send(401, "")).do(t, "call", "read", "-H", "X-Api-Key: key-7d41").exits(0).prints("done")
}

func TestRefusalStandsWhereThereIsNoEarlierEra(t *testing.T) {
	modernOnly := send(400, `{"jsonrpc":"2.0","id":null,"error":{"code":-32022,"message":"no","data":{"supported":["2026-07-28"]}}}`)
	m := newMock(t).on("server/discover", challenge).on("initialize", modernOnly)
	m.do(t, "call", "read", "--token", mockToken, "--json").blames("connect token-rejected")

	pinned := newMock(t).on("server/discover", challenge)
	pinned.do(t, "call", "read", "--token", mockToken, "--protocol", chain.Modern, "--json").blames("connect token-rejected")
	if len(pinned.seen("initialize")) > 0 {
		t.Error("initialize was sent in spite of --protocol")
	}
}

func TestPublicHandshakeIsNotTakenForAnyTokenAccepted(t *testing.T) {
	m := newMock(t)
	m.on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if gjson.Get(bodyOf(r), "method").Str == "initialize" {
			m.serveOpenly(w, r)
			return
		}
		m.serveMCP(w, r)
	})
	m.do(t, "check").exits(0)
}
