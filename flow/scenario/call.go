package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/survey"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// call is a step that makes a tool call or any other request, and gives a row.
type call struct {
	name, as string
	request  mcp.Request
	expect   expectation
	saves    parse.Fields // names, each with its path
}

func (c call) run(ctx context.Context, r *runner, line int) error {
	fill := &filler{values: r.saved}
	c.request.Params, c.expect = fill.json(c.request.Params), c.expect.filled(fill)
	if fill.err != nil {
		return fill.err
	}
	if _, known := r.logins[c.as]; !known {
		r.logins[c.as], _ = r.LogIn(ctx, survey.Identity{Name: survey.Anonymous}) // it sends nothing, so it cannot fail
	}
	as, key := r.logins[c.as], [3]string{c.as, c.request.Method, c.request.Params}
	mayLogIn := c.as == "" && as.Walker.State().Token == nil && c.expect.Outcome != trace.CallUnauthorized
	needsList := c.request.Tool() != "" && (c.expect.Outcome == trace.CallOK || c.expect.Outcome == trace.CallIsError)
	reply := as.Call(ctx, flow.Request{Request: c.request, NoLogin: !mayLogIn, Checked: needsList}, nil)
	if ctx.Err() != nil {
		return ctx.Err() // A cancelled call is no miss.
	}
	r.rows++
	row := trace.Row{Name: c.name, Login: c.as, Line: line, Result: reply.Result, Expected: c.expect.String()}
	reply.Detail = r.Log.Secrets.Reveal(cmp.Or(reply.Given, reply.Detail)) // The expectation is about what the server said.
	row.Missed = !c.expect.isMetBy(reply.Result)
	unsaved := c.save(r, answerOf(reply.Call()))
	if !row.Missed {
		row.Why = strings.Join(append(c.faults(r, reply.Call()), unsaved...), " ")
		row.Missed = row.Why != ""
	}
	if row.Outcome == trace.CallOK {
		row.Stale = c.expect.Outcome != trace.CallOK && c.expect.Outcome != trace.CallNeedsScope &&
			r.worked[key] && slices.Contains(r.oldTokens, as.Walker.State().Token)
		r.worked[key] = true
	}
	survey.Record(r.Log, trace.Event{Row: &row})
	return nil
}

// save keeps the parts of an answer that later steps use, and tells of those that it lacks.
func (c call) save(r *runner, answer string) (faults []string) {
	for _, wanted := range c.saves {
		r.saved[wanted.Name] = valueAt(answer, wanted.Value)
		if !r.saved[wanted.Name].Exists() {
			faults = append(faults, fmt.Sprintf("The answer has nothing at %s to save.", wanted.Value))
		}
	}
	return faults
}

// faults lists what is wrong with a call that has ended in the expected way.
func (c call) faults(r *runner, ended *chain.Call) []string {
	faults := c.expect.pathFaults(answerOf(ended), func(json string) string { return diagnose.Clip(r.Log.Secrets.Mask(json), 200) })
	name := c.request.Tool()
	if ended.Ending == trace.CallIsError && name != "" && !c.expect.Unlisted && r.noLoginLists(name) {
		faults = append(faults, fmt.Sprintf("The server lists no tool named %s. Check its spelling, or add unlisted: true.", name))
	}
	tool, _ := r.logins[c.as].Walker.State().Tools.Find(name)
	if fault := rules.OutputFault(tool, ended); fault != "" && !slices.Contains(r.Config.Ignore, rules.OutputMismatch) {
		faults = append(faults, fault)
	}
	return faults
}

// noLoginLists asks every login, since a server may hide a tool from those that may not call it. Without any list, nothing is known.
func (r *runner) noLoginLists(tool string) (missing bool) {
	for _, login := range r.logins {
		tools := login.Walker.State().Tools
		if _, listed := tools.Find(tool); listed {
			return false
		}
		missing = missing || tools != nil && !tools.More
	}
	return missing
}
