package tui

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/export"
	"mcpwalk/ui/text"
)

func shareKeys(p *panes) keyTable {
	w, value := p.workspace, when(p.inDetail, p.doc.Selected().Text)
	return keyTable{
		{help: "Share"},
		{
			keys: "y", label: "copy curl", rank: when(w.failure() != nil || p.inDetail, 1), help: "Copy the selected request as curl, with its secrets as variables",
			off: when(w.selectedExchange() == nil, "No request is selected."), do: func() { copyCurl(w) },
		},
		{keys: "Y", label: "copy value", help: "Copy the value under the cursor, as it is shown", off: when(value == "", "Move the cursor onto a value first."), do: func() { w.copy("the value", value) }},
		{keys: "s", label: "save", rank: when(w.verdict == nil, 2), help: "Save the walk, with its secrets masked; on the Calls page, as a scenario", off: when(w.isFile(), "This walk is a file already."), do: func() { showSave(w, traceFile) }},
		{keys: "S", help: "Keep the server, with its flags and calls, for the start screen", off: when(w.Keep == nil, "Only a server of your own can be kept."), do: func() { showKeep(w) }},
		{keys: "?", label: "help", help: "Show these keys", do: func() { showHelp(w.shell) }},
		{keys: "q", label: "quit", help: "Quit", do: w.quit},
	}
}

// copy goes through the terminal (OSC 52), so it works over SSH. Control characters go as they are shown, or a paste would act on them.
func (s *shell) copy(what, content string) {
	s.notice = good("Sent " + what + " to the terminal's clipboard.")
	s.command(tea.SetClipboard(text.Block(content)))
}

// copyCurl leaves the secrets as shell variables, unless they are on the screen.
func copyCurl(w *workspace) {
	x, secrets := *w.selectedExchange(), &w.Log.Secrets
	if w.revealed {
		if (trace.Response{Headers: x.Headers}).MediaType() == "application/x-www-form-urlencoded" {
			x.Body = secrets.RestoreForm(x.Body)
		}
		x.URL, x.Body, x.Headers = secrets.Restore(x.URL), secrets.Restore(x.Body), secrets.RestoreFields(x.Headers)
	}
	w.copy("the curl command"+when(w.revealed, ", with its secrets,"), export.Curl(&x))
}

// fileKind is what a save is offered as. The ending of the name that is typed decides.
type fileKind struct{ title, ending, hint string }

var (
	traceFile = fileKind{"Save the walk", ".jsonl",
		"Secrets are masked. mcpwalk open FILE replays it. End the name in .har, .html, .md, .mmd or .sh to export it instead."}
	scenarioFile = fileKind{"Save the calls as a scenario", ".yaml",
		"mcpwalk run FILE makes the calls again, and expects each to end as it did. End the name in .jsonl to save the walk instead."}
)

func showSave(w *workspace, kind fileKind) {
	name := required(field("file", "mcpwalk-"+time.Now().Format("20060102-150405")+kind.ending, kind.hint))
	name.Offered = true
	d := w.openDialog(kind.title, "save", name)
	d.submit = func() error {
		save(w, d, strings.TrimSpace(name.Value()), false)
		return nil
	}
}

// save asks before it replaces a file, and reopens the dialog if it fails.
func save(w *workspace, d *dialog, path string, overwrite bool) {
	w.command(func() tea.Msg {
		path := expandHome(path)
		err := write(w.Walk, path, overwrite)
		return continuation(func() {
			if errors.Is(err, fs.ErrExist) {
				w.confirm("Replace "+path+"?", "Replace it", func() { save(w, d, path, true) }, "The file exists.")
				return
			}
			w.notice = outcome(err, "Saved "+path)
			if err != nil && w.overlay == nil {
				w.overlay = d
			}
		})
	})
}

// expandHome does for ~/ what a shell would have done.
func expandHome(path string) string {
	rest, atHome := strings.CutPrefix(filepath.ToSlash(path), "~/")
	home, err := os.UserHomeDir()
	return either(atHome && err == nil, filepath.Join(home, rest), path)
}

// write saves a trace, or the scenario or export that the name's ending stands for.
func write(walk Walk, path string, overwrite bool) error {
	writeTo := writerFor(walk, strings.ToLower(filepath.Ext(path)))
	if writeTo == nil {
		file, err := trace.Save(&walk.Log.Log, path, overwrite)
		if err != nil {
			return err
		}
		return file.Close()
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|either(overwrite, os.O_TRUNC, os.O_EXCL), 0o600)
	if err != nil {
		return err
	}
	return errors.Join(writeTo(file), file.Close())
}

// writerFor is nil for the ending of a trace.
func writerFor(walk Walk, ending string) func(io.Writer) error {
	if ending == ".yaml" || ending == ".yml" {
		return walk.Walker.WriteScenario
	}
	wanted := map[string]string{".har": "har", ".html": "html", ".md": "markdown", ".mmd": "mermaid", ".sh": "curl"}[ending]
	format := slices.IndexFunc(export.Formats, func(f export.Format) bool { return f.Name == wanted })
	return when(format >= 0, func(out io.Writer) error {
		return export.Formats[format].Write(out, chain.Reduce(walk.Log.Events()).AsRecord())
	})
}
