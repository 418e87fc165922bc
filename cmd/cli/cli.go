// Package cli holds the commands: it turns flags into a flow, and the flow's log into output and an exit code.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"mcpwalk/cmd/config"
	"mcpwalk/ui/text"
)

// exit is an error whose reason has been reported already. Any other error is bad usage or a bad input file.
type exit int

const (
	exitBroken      exit = 1
	exitUsage       exit = 2
	exitIsError     exit = 3
	exitNeedsScope  exit = 4
	exitInterrupted exit = 130
)

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Main runs one command line and returns its exit code.
func Main(args []string, in io.Reader, out, errOut io.Writer) int {
	log.SetOutput(io.Discard) // net/http would write into the middle of the screen
	enableANSI(out)
	enableANSI(errOut)
	ctx, stop := untilSignalled()
	defer stop()

	root := Command(in, out, errOut)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if final, ok := errors.AsType[finalExit](err); ok {
		return int(final)
	}
	code, reported := errors.AsType[exit](err)
	if !reported {
		if slices.ContainsFunc(args[:min(len(args), 2)], config.IsCommand) {
			err = config.ErrStdio // its own flags are not the mistake to point out
		}
		_, _ = fmt.Fprintln(errOut, "mcpwalk: "+text.Block(err.Error())) // there is nowhere else to tell
		code = exitUsage
	}
	if ctx.Err() != nil {
		code = exitInterrupted
	}
	return int(code)
}

// editing is set while the screen has lent the terminal to an editor, for which a Ctrl-C is then meant.
var editing atomic.Bool

func untilSignalled() (context.Context, func()) {
	ctx, stop := context.WithCancel(context.Background())
	interrupt := func() {
		signal.Ignore(syscall.SIGPIPE) // the same signal has ended the rest of a pipeline, and the session is still to be closed
		stop()
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// A closing terminal and its shell each send a hangup, so a second one must not cut the goodbye to the server short.
	hangups := make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGHUP) { // it is under nohup
		signal.Notify(hangups, syscall.SIGHUP)
	}
	go func() {
		defer signal.Stop(signals) // a second Ctrl-C does not wait for the first
		for ctx.Err() == nil {
			select {
			case received := <-signals:
				if received != os.Interrupt || !editing.Load() {
					interrupt()
				}
			case <-hangups:
				interrupt()
			case <-ctx.Done():
			}
		}
	}()
	return ctx, stop
}

// Command is the tree of commands.
func Command(in io.Reader, out, errOut io.Writer) *cobra.Command {
	a := &app{options: newOptions(), in: in, out: out, errOut: errOut}
	check := a.checkCommand()
	root := &cobra.Command{
		Use:   "mcpwalk [URL]",
		Short: "Debug the login to a remote MCP server",
		Long: "mcpwalk steps through the OAuth login to a remote MCP server, shows every header and decision,\n" +
			"and names the first thing that is wrong, with its fix. With no terminal, it acts as check.",
		Example: "  mcpwalk demo                                 learn the chain on a built-in server\n" +
			"  mcpwalk https://notes.example/mcp            walk it on the screen\n" +
			"  mcpwalk check https://notes.example/mcp      diagnose, without logging in",
		Version:                    version(),
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		Args:                       rootArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case a.interactive():
				return a.walkScreen(cmd.Context(), strings.Join(args, ""))
			case len(args) == 0 && !a.fromFile():
				return errors.New("the start screen needs a terminal: give a URL to check, or see mcpwalk --help")
			}
			return check.RunE(cmd, args)
		},
	}
	a.addTo(root)
	completeCommonFlags(root)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)
	root.SetFlagErrorFunc(usage)
	root.SetUsageFunc(printUsage)
	root.AddCommand(
		check, a.toolsCommand(), a.callCommand(), a.requestCommand(), a.tokenCommand(), a.loginCommand(), a.logoutCommand(),
		a.resourcesCommand(), a.readCommand(), a.promptsCommand(), a.promptCommand(), a.serversCommand(),
		a.runCommand(), a.gridCommand(), a.watchCommand(), a.openCommand(), a.diffCommand(), a.exportCommand(),
		a.recordCommand(), a.demoCommand(), a.explainCommand(), a.hostsCommand(), a.clientMetadataCommand(),
	)
	return root
}

// rootArguments keeps a mistyped command from being taken for a host's name.
func rootArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && !strings.ContainsAny(args[0], ".:/") {
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("there is no command %q; did you mean %s?", args[0], near[0])
		}
		if len(args) > 1 {
			return usage(cmd, fmt.Errorf("there is no command %q", args[0]))
		}
	}
	return between(0, 1)(cmd, args)
}

// between accepts a number of arguments.
func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usage(cmd, errors.New("an argument is missing"))
		case len(args) > most:
			return usage(cmd, errors.New("too many arguments"))
		}
		return nil
	}
}

func usage(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nSee %s --help.", err, cmd.UseLine(), cmd.CommandPath()) //nolint:staticcheck // it is the whole message
}

// release is set by the linker for a release archive.
var release string

func version() string {
	built := "dev"
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		built = info.Main.Version
	}
	return cmp.Or(release, built)
}
