package survey

import (
	"cmp"
	"context"
	"fmt"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/parse"
)

// Grid calls a tool with each id as each login, one call at a time, and hands over each cell.
// Arguments is a JSON object with the tool's other arguments. Nobody logs in: a refusal is the answer.
func Grid(ctx context.Context, grid access.Grid, arguments string, logins []Login, observe func(access.Cell)) error {
	members := wire.Members(arguments)
	for row, id := range grid.IDs {
		for column, login := range logins {
			tool, _ := login.Walker.Chain().Tools.Find(grid.Tool)
			members[grid.Key] = parse.Argument(cmp.Or(grid.Schema, tool.Schema), grid.Key, id)
			result, err := login.callPatiently(ctx, flow.Request{Request: mcp.ToolCall(grid.Tool, wire.Encode(members)), NoLogin: true})
			if err != nil {
				return err
			}
			observe(access.Cell{Row: row, Column: column, Result: result})
		}
	}
	return nil
}

// callPatiently sits out a rate limit, which would otherwise pass for the cell's answer.
func (l Login) callPatiently(ctx context.Context, request flow.Request) (access.Result, error) {
	const tries = 3
	for try := 1; ; try++ {
		result, x := l.call(ctx, request)
		wait, asked := access.RetryAfter(x)
		switch {
		case !asked:
			return result, ctx.Err()
		case wait > access.MaxRetryAfter || try == tries:
			return result, fmt.Errorf("the server answered %d and asks to wait %s", result.Status, wait)
		case !flow.Sleep(ctx, wait):
			return result, ctx.Err()
		}
	}
}
