package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Discover is the modern era's first request.
var Discover = Request{Method: "server/discover"}

// First is the request that opens a conversation.
func (c *Client) First() Request {
	if c.Protocol != "" && c.Protocol != chain.Modern {
		return c.Initialize(c.Protocol)
	}
	if c.ExpectsLegacy {
		return c.Initialize(chain.LatestLegacy)
	}
	return Discover
}

// Initialize is the legacy handshake's request.
func (c *Client) Initialize(version string) Request {
	return Request{Method: "initialize", Params: wire.Encode(struct {
		ProtocolVersion string          `json:"protocolVersion"`
		Capabilities    json.RawMessage `json:"capabilities"`
		ClientInfo      json.RawMessage `json:"clientInfo"`
	}{version, c.capabilities(version), c.clientInfo()})}
}

func (c *Client) Open(ctx context.Context, leg *wire.Leg) *chain.Exchange {
	c.Close()
	return c.send(ctx, leg, c.First())
}

// Reopen starts a new legacy session in the version of the old one.
func (c *Client) Reopen(ctx context.Context, leg *wire.Leg) *chain.Exchange {
	c.Close()
	return c.send(ctx, leg, c.Initialize(leg.State().Session.Version))
}

// Negotiate goes on from the reply to the first request until the server agrees
// to a version, asks for a token, or has refused every era. The record has the deciding exchange.
func (c *Client) Negotiate(ctx context.Context, leg *wire.Leg, x *chain.Exchange) error {
	if c.ExpectsLegacy && !agreed(leg, x) && MayBeEarlierEra(x) {
		c.ExpectsLegacy = false
		x = c.send(ctx, leg, Discover)
	}
	if slices.Contains(x.OfferedVersions(), chain.Modern) && x.Call.Ending == trace.CallRPCError {
		x = c.send(ctx, leg, Discover)
	}
	gated := c.MayBeGated(leg, x)
	mayMeanTheToken := gated && x.Call.Challenge != nil && !x.Call.FailedWith(parse.CodeMethodNotFound)
	if gated || x.RPC.Method == "server/discover" && !agreed(leg, x) && MayBeEarlierEra(x) {
		version, versions := chain.LatestLegacy, x.OfferedVersions()
		if i := slices.IndexFunc(Versions[1:], func(v string) bool { return slices.Contains(versions, v) }); i >= 0 {
			version = Versions[1+i]
		}
		if c.Protocol == chain.Modern || len(versions) > 0 && !slices.Contains(versions, version) {
			return versionHalt(versions)
		}
		x = c.send(ctx, leg, c.Initialize(version))
	}
	if MayBeEarlierEra(x) && x.Call.Unread != nil && slices.Contains([]int{400, 404, 405}, x.Response.Status) {
		x = cmp.Or(c.openOld(ctx, leg), x)
	}
	if mayMeanTheToken && !agreed(leg, x) && x.Call.Challenge == nil {
		// The server is of no earlier era, so its refusal stands. The record takes the last reply for the deciding one.
		x = c.send(ctx, leg, Discover)
	}
	if !agreed(leg, x) {
		if versions := x.OfferedVersions(); len(versions) > 0 {
			return versionHalt(versions)
		}
		return nil
	}
	if version := leg.State().Session.Version; !slices.Contains(Versions, version) {
		return versionHalt([]string{version})
	}
	if x.RPC.Method == "initialize" && c.greeted != x.ID {
		c.greeted = x.ID
		c.Greet(ctx, leg)
	}
	return nil
}

// MayBeGated reports whether a refusal of server/discover may be an earlier era's gate, which turns away methods
// that it does not know. Only initialize can tell. A plain 401 to a request without credentials is a call for a login.
func (c *Client) MayBeGated(leg *wire.Leg, x *chain.Exchange) bool {
	if x.RPC.Method != "server/discover" || c.Protocol == chain.Modern {
		return false
	}
	switch x.Response.Status {
	case http.StatusForbidden:
		return true
	case http.StatusUnauthorized:
		hadCredentials := x.Headers.Has("Authorization") || len(leg.Headers) > 0
		return hadCredentials || x.Call.FailedWith(parse.CodeMethodNotFound)
	}
	return false
}

// agreed reports whether the exchange gave the chain its session.
func agreed(leg *wire.Leg, x *chain.Exchange) bool {
	session := leg.State().Session
	return session != nil && session.Exchange == x.ID
}

// MayBeEarlierEra reports whether a server of an earlier era might have given this reply.
// One that crashes on an unknown method shows as a 500, a gateway's 502 or a cut stream.
func MayBeEarlierEra(x *chain.Exchange) bool {
	if x.Call.FailedWith(parse.CodeHeaderMismatch) || x.Call.FailedWith(parse.CodeMissingCapability) {
		return false
	}
	r := x.Response
	answered := endedByServer(x) || x.Call.Unread == nil
	return answered && r.Redirect == nil && x.Call.Challenge == nil && r.Status != http.StatusTooManyRequests && r.Status <= http.StatusBadGateway
}

func versionHalt(offered []string) error {
	return &trace.Halt{Kind: trace.HaltVersion, Detail: strings.Join(offered, ", ")}
}

// End is the request that deletes a legacy session.
func (c *Client) End(known chain.State) wire.Request {
	return c.request(known, trace.ForEnd, http.MethodDelete)
}
