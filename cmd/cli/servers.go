package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpwalk/cmd/config"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/ui/report"
)

func (a *app) serversCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "servers",
		Short: "List the servers that --server can name: the kept ones, and those of your hosts",
		Args:  between(0, 0),
		RunE:  func(*cobra.Command, []string) error { return a.listServers() },
	}
	forget := &cobra.Command{
		Use:   "forget NAME",
		Short: "Forget a kept server; logout forgets its login",
		Args:  between(1, 1),
		RunE:  func(cmd *cobra.Command, args []string) error { return config.Forget(cmd.Context(), args[0]) },
	}
	cmd.AddCommand(a.keepCommand(), forget)
	return a.jsonFlag(cmd)
}

func (a *app) listServers() error {
	found, problems := config.Discover()
	for _, problem := range problems {
		a.say("%v", problem)
	}
	servers := []report.Server{}
	for _, s := range found {
		servers = append(servers, report.Server{Name: s.Name, URL: s.Shown(), App: s.App, File: s.File, Unusable: s.NotApplicable})
	}
	if a.json {
		return report.WriteJSON(a.out, map[string][]report.Server{"servers": servers})
	}
	return report.Servers(styled(a.out), servers)
}

func (a *app) keepCommand() *cobra.Command {
	return a.addTo(&cobra.Command{
		Use:     "keep NAME URL",
		Short:   "Keep a server with its flags, but no secret, for --server NAME and the start screen",
		Example: `  mcpwalk servers keep notes https://notes.example/mcp --scope notes:read -H 'X-Api-Key: ${NOTES_KEY}'`,
		Args:    between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := a.find(strings.Join(args[1:], ""))
			if err != nil {
				return err
			}
			leftOut, err := a.keep(cmd.Context(), args[0], server, nil)
			if err != nil {
				return err
			}
			a.say("Kept. Use it with --server %s.", args[0])
			if len(leftOut) > 0 {
				a.say("Left out, since no secret is kept: %s. Set MCPWALK_TOKEN or MCPWALK_CLIENT_SECRET, or write a header as 'Name: ${VARIABLE}'.", strings.Join(leftOut, ", "))
			}
			return nil
		},
	})
}

// keep stores a server with the command's flags laid over its own settings, and lists the secrets that it has left out.
// The calls are those of chain.Walk.MadeCalls.
func (o *options) keep(ctx context.Context, name string, server config.Server, calls []chain.MadeCall) (leftOut []string, err error) {
	server = server.AsWritten()
	server.Flags = slices.Concat(server.LoginFlags(), server.Flags)
	merged, err := o.over(server.Flags)
	if err != nil {
		return nil, err
	}
	checked := *merged
	if checked.base.ClientID != "" {
		checked.base.ClientSecret = "given at each use" // Its absence is no mistake here.
	}
	checked.base = withStandIns(checked.base, checked.chosenGrant())
	c, err := checked.walkTo(server)
	if err != nil {
		return nil, err
	}
	server.Name, server.URL, server.Calls, server.Flags = name, c.Endpoint, calls, nil
	for _, header := range o.headers {
		field, value, _ := strings.Cut(header, ":")
		server.Headers = server.Headers.With(parse.Field{Name: strings.TrimSpace(field), Value: strings.TrimSpace(value)})
	}
	merged.flags.VisitAll(func(flag *pflag.Flag) {
		isSecret := config.IsSecret("--" + flag.Name) // Keep names these as left out.
		if flag.Changed && (isSecret || config.IsKeepable("--"+flag.Name)) {
			server.Flags = append(server.Flags, written(flag)...)
		}
	})
	return config.Keep(ctx, server)
}

// written spells a flag out as --name=value, once for each value. A file's path is made absolute.
func written(flag *pflag.Flag) (words []string) {
	values := []string{flag.Value.String()}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		values = list.GetSlice()
	}
	placeholder, _ := pflag.UnquoteUsage(flag)
	for _, value := range values {
		if absolute, err := filepath.Abs(value); err == nil && placeholder == "FILE" && value != "" {
			value = absolute
		}
		words = append(words, "--"+flag.Name+"="+value)
	}
	return words
}

// over returns the options that result from a server's own flags, with each flag of the command in place of its namesake.
func (o *options) over(flags []string) (*options, error) {
	words := slices.DeleteFunc(slices.Clone(flags), func(word string) bool {
		name, _, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		return o.flags.Changed(name)
	})
	o.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			words = append(words, written(flag)...)
		}
	})
	merged := newOptions()
	if err := merged.flags.Parse(words); err != nil {
		return nil, fmt.Errorf("the server's own flags: %w", err)
	}
	return merged, nil
}
