package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"mcpwalk/cmd/logins"
	"mcpwalk/flow"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

func (a *app) callCommand() *cobra.Command {
	var object string
	var repeat repetition
	cmd := &cobra.Command{
		Use:   "call URL TOOL [KEY=VALUE ...]",
		Short: "Call a tool, logging in if the server asks",
		Long: "A VALUE takes the type that the tool's input schema gives its KEY. KEY:=JSON is sent as it stands.\n" +
			"The exit code is 3 for an isError result and 4 for a missing scope.",
		Example: "  mcpwalk call https://notes.example/mcp read_note id=note-a1",
	}
	argsFlag(cmd, &object)
	repeat.timesFlag(cmd, "the call")
	repeat.consentFlag(cmd)
	return a.onServer(cmd, 1, math.MaxInt, func(ctx context.Context, c flow.Config, args []string) error {
		arguments, err := a.readArguments(object, args[1:])
		if err != nil {
			return err
		}
		return a.send(ctx, c, repeat, report.Result, func(walker *flow.Walker) (flow.Request, error) {
			request, err := arguments.call(ctx, walker, args[0])
			return flow.Request{Request: request, Checked: true}, err
		})
	})
}

func argsFlag(cmd *cobra.Command, object *string) {
	cmd.Flags().StringVar(object, "args", "", "the arguments as an object: `JSON`, @FILE or - for stdin")
}

func (a *app) requestCommand() *cobra.Command {
	var object string
	cmd := &cobra.Command{
		Use:     "request URL METHOD",
		Short:   "Send any other MCP request, such as tasks/get",
		Example: `  mcpwalk request https://notes.example/mcp resources/read --params '{"uri":"notes://help"}'`,
	}
	cmd.Flags().StringVar(&object, "params", "", "the parameters as an object: `JSON`, @FILE or - for stdin")
	return a.onServer(cmd, 1, 1, func(ctx context.Context, c flow.Config, args []string) error {
		if strings.TrimSpace(args[0]) == "" {
			return usage(cmd, errors.New("the method is empty"))
		}
		params, err := a.readObject("--params", object)
		if err != nil {
			return err
		}
		return a.send(ctx, c, repetition{}, report.Result, func(*flow.Walker) (flow.Request, error) {
			return flow.Request{Method: args[0], Params: params}, nil
		})
	})
}

// resultWriter writes a result for a terminal, or for a pipe.
type resultWriter func(out io.Writer, call *chain.Call, terminal bool) error

// send makes one request, with whatever login it needs, and reports how it ended.
func (a *app) send(ctx context.Context, c flow.Config, repeat repetition, write resultWriter, build func(*flow.Walker) (flow.Request, error)) error {
	r, err := a.start(ctx, true)
	if err != nil {
		return err
	}
	walker := r.walker(logins.Resume(c, a.say))
	request, err := build(walker)
	if err == nil && repeat.times > 0 {
		_, err = r.repeatable(ctx, walker, request.Tool(), repeat)
	}
	if err == nil {
		_, err = walker.Call(ctx, request) // The log has the result.
	}
	var timings []access.Timing
	if err == nil && repeat.times > 0 {
		timings = append(timings, walker.TimeCall(ctx, request.Request, repeat.times))
	}
	walk, unsaved := r.finish()
	if misuse(err) != nil {
		return err
	}
	return cmp.Or(unsaved, a.showCall(walk, timings, write))
}

func (a *app) showCall(walk *chain.Walk, timings []access.Timing, write resultWriter) (err error) {
	attempt := cmp.Or(walk.Latest(trace.StepCall), &chain.Attempt{})
	call := attempt.Result()
	switch {
	case timings != nil:
		err = a.showTimings(walk, timings)
	case a.json:
		err = report.CallJSON(a.out, walk, call)
	case call != nil && walk.Verdict() == nil && (call.Ending == trace.CallOK || call.Ending == trace.CallIsError):
		err = write(a.out, call, isTerminal(a.out))
	}
	a.tellIfWithheld(attempt)
	if errors.Is(err, report.ErrBadBlob) {
		a.say("The output is not whole: %v. --json shows it as it came.", err)
		return exitBroken
	}
	return cmp.Or(err, a.closeCall(walk, call))
}

// closeCall tells what went wrong with a call, which may be nil, and gives the exit code.
func (a *app) closeCall(walk *chain.Walk, call *chain.Call) error {
	if call != nil && call.Ending != trace.CallOK && (walk.Verdict() == nil || call.Ending == trace.CallNeedsScope) {
		a.tell(append([]string{""}, report.Ending(call, walk.Tools, width(a.errOut))...)...)
	}
	broken := a.tellVerdict(walk)
	switch {
	case call == nil:
		return broken
	case call.Ending == trace.CallNeedsScope:
		return exitNeedsScope
	case broken != nil || call.Ending == trace.CallOK:
		return broken
	case call.Ending == trace.CallIsError:
		return exitIsError
	}
	return exitBroken
}

func (a *app) tellIfWithheld(attempt *chain.Attempt) {
	if attempt.Withheld() {
		a.say("The server's reply holds a credential of this login. It is masked in the output; all else is as the server gave it.")
	}
}

func (a *app) toolsCommand() *cobra.Command {
	var login bool
	cmd := &cobra.Command{Use: "tools URL", Short: "List the tools, with their scopes and effects"}
	cmd.Flags().BoolVar(&login, "login", false, "log in even if the list is public, to see what the token covers")
	return a.onServer(cmd, 0, 0, func(ctx context.Context, c flow.Config, _ []string) error {
		r, err := a.start(ctx, true)
		if err != nil {
			return err
		}
		c = logins.Resume(c, a.say)
		if login && c.Stored == nil {
			c.Goal = flow.Whole
			_ = r.walker(c).Run(ctx) // the record has why it stopped
		} else {
			_ = r.walker(c).Do(ctx, trace.StepTools)
		}
		walk, err := r.finish()
		switch {
		case err != nil:
		case a.json:
			err = report.ToolsJSON(a.out, walk)
		case walk.Verdict() == nil:
			err = report.Tools(styled(a.out), walk, width(a.out))
		}
		a.tellIfWithheld(walk.Latest(trace.StepTools))
		return cmp.Or(err, a.tellVerdict(walk))
	})
}
