package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/compare"
	"mcpwalk/inspect/har"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/export"
	"mcpwalk/ui/report"
	"mcpwalk/ui/tui"
)

func (a *app) openCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:   "open FILE",
		Short: "Replay a saved walk, or diagnose another client's HAR, offline",
		Long:  "open shows a trace from --save, or a HAR file, on the screen. With no terminal, it prints the report of check.",
		Args:  between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.readRecord(args[0])
			if err != nil {
				return err
			}
			if a.interactive() {
				return tui.Run(cmd.Context(), a.in, a.out, tui.Options{Replay: &r, CheckAs: a.checkAs})
			}
			if len(r.Events) > 0 && r.Events[0].Survey != nil { // The screen's surveys begin later.
				return a.showSavedSurvey(r)
			}
			walk := a.fold(r)
			if walk.Recorded && r.Damage == "" {
				return a.reportRecording(a.out, r.Events)
			}
			return a.report(walk)
		},
	})
}

func (a *app) diffCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show what changed between two saved walks",
		Long:  "diff compares two traces or HAR files, leaving out what changes in every run. It exits 1 if they differ.",
		Args:  between(2, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] == "-" && args[1] == "-" {
				return errors.New("only one of the two walks can come from standard input")
			}
			before, unreadBefore := a.readRecord(args[0])
			after, unreadAfter := a.readRecord(args[1])
			if err := cmp.Or(unreadBefore, unreadAfter); err != nil {
				return err
			}
			return a.reportChanges(compare.Walks(a.fold(before), a.fold(after)))
		},
	})
}

func (a *app) reportChanges(changes []compare.Change) (err error) {
	if a.json {
		err = report.WriteJSON(a.out, struct {
			Same    bool             `json:"same"`
			Changes []compare.Change `json:"changes"`
		}{len(changes) == 0, append([]compare.Change{}, changes...)})
	} else {
		err = report.Changes(styled(a.out), changes, width(a.out))
	}
	if err == nil && len(changes) > 0 {
		return exitBroken
	}
	return err
}

func (a *app) exportCommand() *cobra.Command {
	var as string
	var names []string
	for _, format := range export.Formats {
		names = append(names, format.Name)
	}
	choices := strings.Join(names, ", ")
	cmd := &cobra.Command{
		Use:     "export FILE --as FORMAT",
		Short:   "Write a saved walk as HAR, curl, Markdown, Mermaid or HTML",
		Example: "  mcpwalk export broken.jsonl --as html > report.html",
		Args:    between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen := slices.Index(names, strings.ToLower(as))
			if chosen < 0 {
				return usage(cmd, fmt.Errorf("--as takes one of %s", choices))
			}
			r, err := a.readRecord(args[0])
			if err != nil {
				return err
			}
			return export.Formats[chosen].Write(a.out, a.fold(r))
		},
	}
	cmd.Flags().StringVar(&as, "as", "", "the `FORMAT`: "+choices)
	_ = cmd.RegisterFlagCompletionFunc("as", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

// record is a walk from a file.
type record = tui.Replay

// fold gives a record's walk, and warns if that is not all of it.
func (a *app) fold(r record) *chain.Walk {
	if r.Damage != "" {
		a.say("mcpwalk: %s: %s. Only what comes before is read.", r.Name, r.Damage)
	}
	walk := chain.Reduce(r.Events).AsRecord()
	walk.Damage = r.Damage
	return walk
}

// readRecord reads a trace or a HAR, whatever the file is called.
func (a *app) readRecord(path string) (r record, err error) {
	source := a.in
	r.Name = "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return r, err
		}
		defer file.Close()
		r.Name, source = path, file
	}
	r.Events, r.Damage, err = readEvents(source)
	if errors.Is(err, har.ErrNotHAR) {
		return r, fmt.Errorf("%s is neither an mcpwalk trace nor a HAR file; --save FILE records a trace", r.Name)
	} else if err != nil {
		return r, fmt.Errorf("%s: %w", r.Name, err)
	}
	return r, nil
}

func readEvents(source io.Reader) (events []trace.Event, damage string, err error) {
	content := bufio.NewReader(parse.Text(source))
	if trace.Begins(content) {
		return trace.Load(content)
	}
	traffic, damage, err := har.Decode(content)
	if err != nil {
		return nil, "", err
	}
	events, err = observe.Replay(traffic, wire.DecideFor)
	return events, damage, err
}
