package survey

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Grid calls the tool of a grid with each id as each login, one call at a time. Arguments is a JSON object with the
// tool's other arguments. The schema, if known, says whether 42 is text. Nobody logs in: a refusal is the answer.
func Grid(ctx context.Context, grid trace.Survey, schema, arguments string, logins []Login) error {
	log := logins[0].Log
	Record(log, trace.Event{Survey: withMaskedIDs(grid, &log.Secrets)})
	members, room := wire.Members(arguments), maxKeptBytes
	keep := func(x *chain.Exchange) bool {
		hadRoom := room > 0
		room -= len(x.Response.Body)
		return hadRoom
	}
	for _, id := range grid.IDs {
		for _, login := range logins {
			tool, _ := login.Walker.State().Tools.Find(grid.Name)
			members[grid.Key] = parse.Argument(cmp.Or(schema, tool.Schema), grid.Key, id)
			request := flow.Request{Request: mcp.ToolCall(grid.Name, wire.Encode(members)), NoLogin: true}
			cell, err := login.callPatiently(ctx, request, keep)
			if err != nil {
				return err
			}
			Record(log, trace.Event{Cell: &cell})
		}
	}
	return nil
}

// withMaskedIDs masks each id as the argument that it will be, since that argument's name may say that it is a secret.
func withMaskedIDs(grid trace.Survey, secrets *redact.Secrets) *trace.Survey {
	ids := grid.IDs
	grid.IDs = nil
	for _, id := range ids {
		argument := secrets.MaskText(redact.Arguments, wire.Encode(map[string]string{grid.Key: id}))
		grid.IDs = append(grid.IDs, gjson.Get(argument, "@values.0").String())
		grid.GivenIDs = append(grid.GivenIDs, secrets.MaskCredentials(id))
	}
	return &grid
}

// callPatiently sits out a rate limit, which would otherwise pass for the cell's answer.
func (l Login) callPatiently(ctx context.Context, request flow.Request, keep func(*chain.Exchange) bool) (trace.Result, error) {
	const tries = 3
	for try := 1; ; try++ {
		reply := l.Call(ctx, request, keep)
		result := reply.Result
		wait, asked := access.RetryAfter(reply.exchange)
		switch {
		case !asked:
			return result, ctx.Err()
		case wait > access.MaxRetryAfter || try == tries:
			return result, fmt.Errorf("the server answered %d and asks to wait %s", result.Status, wait)
		}
		if awake := wire.Sleep(ctx, wait); !awake {
			return result, ctx.Err()
		}
	}
}
