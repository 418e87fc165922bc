package flow

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

var listTools = mcp.Request{Method: "tools/list"}

// conversation does the steps that speak to the MCP server.
type conversation struct {
	*link
	opening *chain.Exchange // the first reply, for the session step to go on from
	last    *chain.Exchange // of the latest call
	deleted *chain.Session  // so that close asks only once
}

func (c *conversation) hasSession() bool { return c.State().Session != nil }

func (c *conversation) previewConnect(task) []trace.Note {
	return c.mcp.Preview(chain.State{Token: c.State().Token}, c.mcp.First(), "the first request; a 401 to it starts the login")
}

func (c *conversation) connect(ctx context.Context, a *attempt) chain.Conclusion {
	c.opening = nil
	x := c.mcp.Open(ctx, a.Leg)
	unreadable := x.Call.Unread != nil && x.Call.Challenge == nil && x.Response.Status != http.StatusBadRequest
	if unreadable || c.mcp.MayBeGated(a.Leg, x) {
		if err := c.mcp.Negotiate(ctx, a.Leg, x); err != nil {
			return haltedBy(err)
		}
	}
	conclusion := a.Conclude()
	if conclusion.Halt == nil {
		c.opening = conclusion.Exchange
	}
	return conclusion
}

func (c *conversation) previewSession(t task) []trace.Note {
	known := c.State()
	sessionless := chain.State{Token: known.Token}
	switch {
	case c.opening != nil && known.Session != nil:
		return []trace.Note{{Name: "version", Value: known.Session.Version, From: "the first reply has agreed to it; nothing more to send"}}
	case c.opening != nil || t.reopens:
		return c.mcp.Preview(sessionless, c.mcp.Initialize(chain.LatestLegacy), "the handshake of versions before 2026-07-28")
	}
	return c.mcp.Preview(sessionless, c.mcp.First(), "initialize follows if the server is older")
}

func (c *conversation) openSession(ctx context.Context, a *attempt) chain.Conclusion {
	first := c.opening
	c.opening = nil
	switch {
	case a.reopens:
		first = c.mcp.Reopen(ctx, a.Leg)
	case first == nil:
		first = c.mcp.Open(ctx, a.Leg)
	default:
		a.Note("first reply", first.RPC.Method, "the connect step")
	}
	if err := c.mcp.Negotiate(ctx, a.Leg, first); err != nil {
		return haltedBy(err)
	}
	return a.Conclude()
}

func (c *conversation) previewTools(task) []trace.Note {
	return c.mcp.Preview(c.State(), listTools, "every page")
}

func (c *conversation) previewCall(t task) []trace.Note {
	if t.request.SameTask {
		return []trace.Note{{Name: "method", Value: chain.GetTask, From: "the call has become a task, and is not sent again"}}
	}
	return c.mcp.Preview(c.State(), t.request.Request, "your request")
}

func (c *conversation) call(ctx context.Context, a *attempt) chain.Conclusion {
	request := a.request.Request
	if request.AllPages {
		last, conclusion := c.fetchPages(ctx, a, request)
		c.last = last
		return conclusion
	}
	tools := cmp.Or(a.State().Tools, &chain.Tools{})
	if i := slices.IndexFunc(tools.Rejected, func(tool chain.Tool) bool { return tool.Name == request.Tool() }); i >= 0 {
		return chain.Halted(trace.HaltInvalidTool, tools.Rejected[i].Invalid.Error())
	}
	tool, _ := tools.Find(request.Tool())
	request.Listen = c.config.Attended && !tool.ReadOnly && !a.request.own
	noteOwnCapabilities(a)
	var err error
	c.last, err = c.mcp.Send(ctx, a.Leg, request)
	return concludeCall(a, err)
}

// close deletes a legacy session.
func (c *conversation) close() {
	defer c.mcp.Close()
	known := c.State()
	if known.Session == nil || known.Session.ID == "" || known.Session == c.deleted {
		return
	}
	c.deleted = known.Session
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = c.aside(trace.StepDisconnect, func(a *attempt) chain.Conclusion { // Nothing follows that it could stop.
		if x := a.Do(ctx, c.mcp.End(known)); !x.OK() && x.Response.Status != http.StatusNotFound {
			return chain.Skipped("the server keeps the session")
		}
		return chain.Passed("session deleted")
	})
}
