package tui

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/export"
	"mcpwalk/ui/tui/pane"
)

func (m *model) save() {
	name := required(field("file", "mcpwalk-"+m.now.Format("20060102-150405")+".jsonl",
		"Secrets are masked. mcpwalk open FILE replays it. End the name in .har, .html, .md, .mmd or .sh to export it instead."))
	d := &dialog{title: "Save the walk", verb: "save", Form: pane.Form{Fields: []*pane.Field{name}}}
	var attempt func(path string, overwrite bool) tea.Cmd
	attempt = func(path string, overwrite bool) tea.Cmd {
		log := m.Log
		return func() tea.Msg {
			err := write(log, path, overwrite)
			return then(func(m *model) tea.Cmd {
				if errors.Is(err, fs.ErrExist) {
					m.confirm("Replace "+path+"?", "Replace it", func() tea.Cmd { return attempt(path, true) }, "The file exists.")
				} else if m.notice = outcome(err, "Saved "+path); err != nil && m.dialog == nil {
					m.dialog = d
				}
				return nil
			})
		}
	}
	d.submit = func() (tea.Cmd, error) {
		path, err := expandHome(strings.TrimSpace(name.Value()))
		return attempt(path, false), err
	}
	m.dialog, name.Offered = d, true
}

// expandHome does for ~/ what a shell would have done.
func expandHome(path string) (string, error) {
	rest, atHome := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if !atHome {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, rest), err
}

// write saves a trace, or the export that the name's ending stands for.
func write(log *redact.Log, path string, overwrite bool) error {
	wanted := map[string]string{".har": "har", ".html": "html", ".md": "markdown", ".mmd": "mermaid", ".sh": "curl"}[strings.ToLower(filepath.Ext(path))]
	format := slices.IndexFunc(export.Formats, func(f export.Format) bool { return f.Name == wanted })
	if format < 0 {
		file, err := trace.Save(&log.Log, path, overwrite)
		if err != nil {
			return err
		}
		return file.Close()
	}
	ifPresent := os.O_EXCL
	if overwrite {
		ifPresent = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|ifPresent, 0o600)
	if err != nil {
		return err
	}
	events, _ := log.Since(0)
	return errors.Join(export.Formats[format].Write(file, chain.Reduce(events).AsRecord()), file.Close())
}
