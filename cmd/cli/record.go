package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"mcpwalk/flow"
	"mcpwalk/flow/proxy"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/tui"
)

func (a *app) recordCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "record URL [--listen ADDR] [-- COMMAND...]",
		Short: "Record a real client's login, and say why it stopped",
		Long: "record runs a command behind a proxy that reads only the login and the MCP traffic, and then reports on stderr.\n" +
			"With no command, it prints the proxy's variables and shows the screen.\n" +
			"With --listen it stands in front of your own server, for cloud hosts and for clients that skip proxies.",
		Example: "  mcpwalk record https://notes.example/mcp -- codex mcp login notes\n" +
			"  mcpwalk record http://localhost:3000/mcp --listen 127.0.0.1:4000",
		RunE: func(cmd *cobra.Command, args []string) error {
			var command []string
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, command = args[:dash], args[dash:]
			}
			switch {
			case len(args) == 0 && !a.fromFile():
				return usage(cmd, errors.New("the server's URL is missing"))
			case len(args) > 1:
				return usage(cmd, errors.New("put -- before the command"))
			case cmd.ArgsLenAtDash() >= 0 && len(command) == 0:
				return usage(cmd, errors.New("the command after -- is missing"))
			case cmd.Flags().Changed("listen") && listen == "":
				return usage(cmd, errors.New("--listen takes an address, such as 127.0.0.1:4000"))
			}
			url := ""
			if len(args) > 0 {
				url = args[0]
			}
			return a.record(cmd.Context(), url, listen, command)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&listen, "listen", "", "stand in front of URL's origin at `ADDR`, such as 127.0.0.1:4000, and print the URL to use")
	for _, name := range []string{"server", "config", "json", "verbose", "save", "overwrite", "cacert", "insecure", "cert", "key", "issuer"} {
		cmd.Flags().AddFlag(a.flags.Lookup(name))
	}
	return cmd
}

// recording is a proxy that is running, with what a client needs to go through it.
type recording struct {
	*proxy.Proxy
	log       *redact.Log
	variables []string // none for a listener
	folder    string   // of the certificates that they name
	saved     io.Closer
}

func (a *app) record(ctx context.Context, url, listen string, command []string) error {
	c, err := a.config(url)
	if err != nil {
		return err
	}
	r, err := startRecording(c, listen)
	if err != nil {
		return err
	}
	if a.save != "" {
		c.Flags = append(c.Flags, "--as="+a.save)
	}
	r.Suggest(c.Flags)
	if command != nil {
		return a.recordWrapped(ctx, r, command)
	}
	err = a.saveRecording(ctx, r)
	if err != nil {
		return errors.Join(err, r.end(observe.Ending{}))
	}
	_, _ = fmt.Fprintln(a.out, strings.Join(r.instructions(), "\n")) // The report's write fails too, if this does.
	if a.interactive() {
		live := &tui.Recording{Log: r.log, Instructions: r.instructions()}
		err = tui.Run(ctx, a.in, a.out, tui.Options{Recording: live, CheckAs: a.checkAs})
	} else {
		a.say("Recording. Ctrl-C ends it, and prints the report.")
		r.log.Listen(report.Progress(styled(a.errOut), a.verbose))
		<-ctx.Done()
	}
	err = errors.Join(err, r.end(observe.Ending{}))
	verdict := a.reportRecording(a.out, r.log.Events())
	if err == nil && errors.Is(verdict, exitBroken) {
		return finalExit(exitBroken) // A signal is how a recording is meant to end.
	}
	return cmp.Or(err, verdict)
}

func startRecording(c flow.Config, listen string) (r *recording, err error) {
	r = &recording{log: &redact.Log{}, saved: io.NopCloser(nil)}
	if listen == "" {
		return r, r.startForward(c)
	}
	r.Proxy, err = proxy.Listen(listen, c.Config, r.log)
	if err != nil {
		return nil, fmt.Errorf("--listen %s: %w", listen, err)
	}
	return r, nil
}

func (a *app) saveRecording(ctx context.Context, r *recording) error {
	saved, err := a.saveLog(ctx, r.log)
	if err == nil {
		r.saved = saved
	}
	return err
}

// checkSave finds out whether --save will work, and leaves the file as it is. A command that cannot start must not cost a trace.
func (a *app) checkSave() error {
	switch a.save {
	case "":
		return nil
	case "-":
		return errSaveToStdout
	}
	err := trace.CanSave(a.save, a.overwrite)
	if errors.Is(err, fs.ErrExist) {
		return errTraceExists(a.save)
	}
	if err != nil {
		return fmt.Errorf("--save: %w", err)
	}
	return nil
}

func (r *recording) startForward(c flow.Config) (err error) {
	r.Proxy, err = proxy.Forward(c.Config, c.Issuer, r.log)
	if err != nil {
		return err
	}
	r.folder, err = os.MkdirTemp("", "mcpwalk-record")
	if err == nil {
		r.variables, err = r.Environment(r.folder)
	}
	if err != nil {
		return errors.Join(err, r.end(observe.Ending{}))
	}
	return nil
}

// instructions are the listener's URL, or the variables as a shell takes them.
func (r *recording) instructions() (lines []string) {
	if r.variables == nil {
		return []string{r.URL}
	}
	for _, variable := range r.variables {
		name, value, _ := strings.Cut(variable, "=")
		lines = append(lines, "export "+name+"="+shellescape.Quote(value))
	}
	return lines
}

func (r *recording) end(ending observe.Ending) error {
	r.Close(ending)
	if err := r.saved.Close(); err != nil {
		return errors.Join(fmt.Errorf("--save: %w", err), os.RemoveAll(r.folder))
	}
	return os.RemoveAll(r.folder)
}

// recordWrapped leaves standard input, standard output and the exit code to the command.
func (a *app) recordWrapped(ctx context.Context, r *recording, command []string) error {
	err := a.checkSave()
	if err != nil {
		return errors.Join(err, r.end(observe.Ending{}))
	}
	if r.variables == nil {
		a.say("Listening at %s", r.URL)
	}
	if a.verbose {
		r.log.Listen(report.Progress(styled(a.errOut), true))
	}
	var unsaved error
	code, err := a.runWrapped(command, r.variables, func() {
		asker := *a
		asker.in = nil // Standard input is the command's, so nothing may be asked on it.
		unsaved = asker.saveRecording(ctx, r)
	})
	unsaved = errors.Join(unsaved, r.end(observe.Ending{Command: command, Succeeded: code == 0}))
	if err != nil {
		return errors.Join(err, unsaved)
	}
	if unsaved != nil {
		a.say("mcpwalk: %v", unsaved)
	}
	_ = a.reportRecording(a.errOut, r.log.Events()) // The exit code is the command's, whatever the verdict.
	return finalExit(code)
}

// reportRecording prints the diagnosis of each client, and returns the exit code.
func (a *app) reportRecording(out io.Writer, events []trace.Event) (err error) {
	walks := chain.ReduceEach(events)
	if a.json {
		err = report.RecordingJSON(out, walks)
	} else {
		err = report.Recording(styled(out), walks, width(out))
	}
	if err == nil && slices.ContainsFunc(walks, func(w *chain.Walk) bool { return w.Verdict() != nil }) {
		return exitBroken
	}
	return err
}
