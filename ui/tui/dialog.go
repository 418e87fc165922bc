package tui

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// dialog is an overlay with a form or a menu. The walk goes on above it.
type dialog struct {
	*shell
	pane.Form
	title      string
	verb, exit string       // what Enter and Esc do
	submit     func() error // on an error, the dialog stays
	onCancel   func()
	onClose    func() // hears of Enter and Esc alike
	extraKeys  keyTable
	asked      bool // by the walk, so it closes with its question
}

func (s *shell) openDialog(title, verb string, fields ...*pane.Field) *dialog {
	d := &dialog{shell: s, title: title, verb: verb, exit: "cancel", onCancel: func() {}, onClose: func() {}}
	d.Fields, s.overlay = fields, d
	return d
}

// confirm asks before something that is hard to take back. Enter alone declines.
func (s *shell) confirm(title, verb string, do func(), why ...string) *dialog {
	d := s.openDialog(title, "")
	d.Intro = prose(why...)
	d.Options = []pane.Option{{Key: "n", Label: "Cancel", Pick: d.onCancel}, {Key: "y", Label: verb, Pick: do}}
	return d
}

func prose(paragraphs ...string) (lines []pane.Line) {
	for _, p := range paragraphs {
		lines = append(lines, pane.Line{Label: " ", Text: text.Head(p, 4000)})
	}
	return lines
}

func field(name, value, hint string) *pane.Field {
	return &pane.Field{Name: name, Input: pane.NewInput(value), Hint: hint}
}

func required(f *pane.Field) *pane.Field {
	f.Required = true
	return f
}

func (d *dialog) draw(room image.Rectangle) []string {
	rows, more := d.Form.View(room.Dx()-1, room.Dy()-1)
	room.Min.Y++
	if d.current != nil { // The dialog lies under the panes.
		room.Min.Y = room.Max.Y - len(rows)
	}
	d.onMouse(room, d.click, func(rows int) { d.Move(rows / wheelRows) })
	return append([]string{pane.Rule(text.Theme.Title.Render(text.Clip(d.title, room.Dx()-14)), more, room.Dx())}, rows...)
}

func (d *dialog) click(row int) {
	if d.Click(row) && d.Option() != nil {
		d.accept()
	}
}

// status explains what has the focus. It is as tall as the tallest hint, so that the form stays in its place.
func (d *dialog) status(width int) []string {
	hint := orZero(d.Field()).Hint + orZero(d.Option()).Off
	rows := statusRows(text.Theme.Faint, hint, width)
	for _, f := range d.Fields {
		if len(rows) < maxStatusRows && len(f.Hint) > width {
			rows = padRows(rows, len(statusRows(text.Theme.Faint, f.Hint, width)))
		}
	}
	return rows
}

// press types into the field with the focus. From the menu, text goes to the first field.
func (d *dialog) press(key tea.KeyPressMsg) {
	if key.Text != "" && d.Field() == nil && len(d.Fields) > 0 {
		d.Focus = 0
	}
	if f := d.Field(); f != nil {
		f.Press(key)
	}
}

func (d *dialog) keys() keyTable {
	f, last := d.Field(), len(d.Fields)+len(d.Options)-1
	isMenu, isChoice := len(d.Fields) == 0, f != nil && f.Choices != nil
	leap := func(by int) func() { return func() { d.Focus = max(0, min(d.Focus+by, last)) } }
	keys := keyTable{{keys: "enter", label: cmp.Or(when(f != nil, d.verb), "choose"), do: d.accept}}
	for i, option := range d.Options {
		pick := func() { d.Focus = len(d.Fields) + i; d.accept() }
		keys = append(keys, binding{keys: option.Key, label: when(option.Key == "y", strings.ToLower(option.Label)), do: pick})
	}
	return slices.Concat(keys, keyTable{
		{keys: "down tab" + when(isMenu, " j"), label: when(last > 0, "move"), do: func() { d.Move(1) }},
		{keys: "up shift+tab" + when(isMenu, " k"), do: func() { d.Move(-1) }},
		{keys: "pgdown", do: leap(d.height / 2)},
		{keys: "pgup", do: leap(-d.height / 2)},
		{keys: when(f == nil, "end") + when(isMenu, " G"), do: leap(last)},
		{keys: when(f == nil, "home") + when(isMenu, " g"), do: leap(-last)},
		{keys: when(isChoice, "space"), label: "change", do: func() { f.Turn(1) }},
	}, d.extraKeys, keyTable{
		{keys: "ctrl+g", label: when(d.current != nil, "$EDITOR"), off: when(f == nil || isChoice, "Only a text can go to the editor."), do: func() { d.editExternally(f) }},
		{keys: "esc", label: d.exit, do: func() { d.close(); d.onCancel() }},
	})
}

// accept picks the option or submits the form. It first goes to a required field that is still empty.
func (d *dialog) accept() {
	missing := slices.IndexFunc(d.Fields, func(f *pane.Field) bool { return f.Required && f.Value() == "" })
	switch option := d.Option(); {
	case option != nil && option.Off != "":
		d.notice = cannot(option.Off)
	case option != nil:
		d.close()
		option.Pick()
	case missing == d.Focus:
		d.notice = cannot(d.Field().Name + " is required.")
	case missing >= 0:
		d.Focus = missing
	default:
		if err := d.submit(); err != nil {
			d.notice = bad(err)
			return
		}
		d.close()
	}
}

// close spares an overlay that has taken this one's place, and the lobby's dialogs, which stay until there is a walk.
func (d *dialog) close() {
	d.onClose()
	if d.overlay == d && d.current != nil {
		d.closeOverlay()
	}
}

// editExternally lends the terminal to the person's editor, for the text of a field.
func (d *dialog) editExternally(f *pane.Field) {
	d.editing(true)
	value := f.Value()
	d.command(func() tea.Msg {
		file, err := os.CreateTemp("", "mcpwalk-*.txt")
		if err != nil {
			return bad(err)
		}
		path := file.Name()
		_, err = file.WriteString(value)
		if err := errors.Join(err, file.Close()); err != nil {
			return bad(errors.Join(err, os.Remove(path)))
		}
		words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("VISUAL")), strings.TrimSpace(os.Getenv("EDITOR")), when(runtime.GOOS == "windows", "notepad"), "vi"))
		return tea.ExecProcess(exec.Command(words[0], append(words[1:], path)...), func(err error) tea.Msg {
			edited, unread := os.ReadFile(path)
			if err := cmp.Or(err, unread, os.Remove(path)); err != nil {
				return bad(fmt.Errorf("%s: %w", words[0], err))
			}
			return continuation(func() { f.Input = pane.NewInput(strings.TrimRight(string(edited), "\r\n")) })
		})()
	})
}
