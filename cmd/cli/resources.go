package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpwalk/cmd/logins"
	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

func (a *app) resourcesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resources URL", Short: "List the resources and their templates"}
	return a.listingCommand(cmd, chain.Resources, chain.Templates)
}

func (a *app) promptsCommand() *cobra.Command {
	return a.listingCommand(&cobra.Command{Use: "prompts URL", Short: "List the prompts, with their arguments"}, chain.Prompts)
}

func (a *app) listingCommand(cmd *cobra.Command, kinds ...chain.ListKind) *cobra.Command {
	var login bool
	cmd.Flags().BoolVar(&login, "login", false, "log in even if the list is public, since it may be longer with a token")
	return a.onServer(cmd, 0, 0, func(ctx context.Context, c flow.Config, _ []string) error {
		r, err := a.start(ctx, true)
		if err != nil {
			return err
		}
		c = logins.Resume(c, a.say)
		if login && c.Stored == nil {
			c.Goal = flow.Whole
		}
		walker := r.walker(c)
		stopped := walker.Run(ctx) != nil // The record has why.
		for i := 0; i < len(kinds) && !stopped; i++ {
			x, err := walker.Call(ctx, flow.Request{Request: mcp.List(kinds[i])})
			stopped = err != nil || x == nil || !isListed(x.Call)
		}
		walk, unsaved := r.finish()
		return cmp.Or(unsaved, a.showLists(walk, kinds))
	})
}

// isListed takes a server that does not know the method for one whose list is empty.
func isListed(call *chain.Call) bool {
	return call != nil && (call.Ending == trace.CallOK || call.FailedWith(parse.CodeMethodNotFound))
}

func (a *app) showLists(walk *chain.Walk, kinds []chain.ListKind) (err error) {
	failed := cmp.Or(walk.Latest(trace.StepCall), &chain.Attempt{}).Result()
	if isListed(failed) {
		failed = nil
	}
	switch {
	case a.json:
		err = report.ListingsJSON(a.out, walk, kinds, failed)
	case failed == nil && walk.Verdict() == nil:
		err = report.Listings(styled(a.out), walk, kinds, width(a.out))
	}
	if i := slices.IndexFunc(walk.Attempts, (*chain.Attempt).Withheld); i >= 0 {
		a.tellIfWithheld(walk.Attempts[i])
	}
	return cmp.Or(err, a.closeCall(walk, failed))
}

func (a *app) readCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "read URL URI [KEY=VALUE ...]",
		Short: "Read a resource",
		Long:  "With KEY=VALUE, the URI is a template to fill in. A binary resource goes to a pipe or a file as its bytes.",
		Example: "  mcpwalk read https://notes.example/mcp notes://logo > logo.png\n" +
			"  mcpwalk read https://notes.example/mcp 'notes://note/{id}' id=note-a1",
	}
	return a.entryCommand(cmd, chain.Templates, func(uri string, values parse.Fields) (mcp.Request, error) {
		variables := parse.TemplateVariables(uri)
		switch {
		case len(values) > 0:
			filled, err := parse.FillTemplate(uri, values)
			return mcp.Read(filled), err
		case len(variables) > 0:
			return mcp.Request{}, fmt.Errorf("%s is a template: add %s=VALUE", uri, variables[0])
		}
		return mcp.Read(uri), nil
	})
}

func (a *app) promptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prompt URL NAME [KEY=VALUE ...]",
		Short:   "Get a prompt's messages",
		Example: "  mcpwalk prompt https://notes.example/mcp review_note id=note-a1",
	}
	return a.entryCommand(cmd, chain.Prompts, func(name string, values parse.Fields) (mcp.Request, error) {
		return mcp.Prompt(name, values), nil
	})
}

// entryCommand completes a command that gets one entry of a list, or else the completions of one of its arguments.
func (a *app) entryCommand(cmd *cobra.Command, kind chain.ListKind, get func(string, parse.Fields) (mcp.Request, error)) *cobra.Command {
	var complete string
	cmd.Flags().StringVar(&complete, "complete", "", "list what the server offers for `KEY[=START]`, in place of the result")
	return a.onServer(cmd, 1, math.MaxInt, func(ctx context.Context, c flow.Config, args []string) error {
		key := strings.TrimSpace(args[0])
		if key == "" {
			return usage(cmd, errors.New("an argument is empty"))
		}
		values, err := readPairs(args[1:])
		if err != nil {
			return err
		}
		name, start, _ := strings.Cut(complete, "=")
		request := mcp.Complete(kind, key, parse.Field{Name: name, Value: start}, values)
		if complete == "" {
			request, err = get(key, values)
		}
		if err != nil {
			return err
		}
		return a.send(ctx, c, repetition{}, report.Readable, func(*flow.Walker) (flow.Request, error) {
			return flow.Request{Request: request, Checked: len(values) > 0}, nil
		})
	})
}

func readPairs(pairs []string) (values parse.Fields, err error) {
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" || strings.HasSuffix(name, ":") {
			return nil, fmt.Errorf("%q is not KEY=VALUE; every value is text here", pair)
		}
		values = append(values, parse.Field{Name: name, Value: value})
	}
	return values, nil
}
