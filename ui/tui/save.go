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
)

func showSave(w *workspace) {
	name := required(field("file", "mcpwalk-"+w.now.Format("20060102-150405")+".jsonl",
		"Secrets are masked. mcpwalk open FILE replays it. End the name in .har, .html, .md, .mmd or .sh to export it instead."))
	name.Offered = true
	d := w.openDialog("Save the walk", "save", name)
	d.submit = func() error {
		path, err := expandHome(strings.TrimSpace(name.Value()))
		if err == nil {
			save(w, d, path, false)
		}
		return err
	}
}

// save asks before it replaces a file, and reopens the dialog if it fails.
func save(w *workspace, d *dialog, path string, overwrite bool) {
	w.command(func() tea.Msg {
		err := write(w.Log, path, overwrite)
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
