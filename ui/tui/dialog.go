package tui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// dialog is a form or a menu. It takes the keyboard, while the walk goes on above it.
type dialog struct {
	pane.Form
	title      string
	verb, exit string                  // what Enter and Esc do
	submit     func() (tea.Cmd, error) // on an error, the dialog stays
	cancel     func() tea.Cmd
	closed     func() // hears of Enter and Esc alike
	keys       []binding
	asked      bool // by the walk, so it closes with its question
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

func required(f *pane.Field) *pane.Field { f.Required = true; return f }

// confirm asks before something that is hard to take back. Enter alone declines.
func (m *model) confirm(title, verb string, do func() tea.Cmd, why ...string) {
	m.dialog = &dialog{title: title, Form: pane.Form{Intro: prose(why...), Options: []pane.Option{
		{Key: "n", Label: "Cancel", Pick: m.dismiss}, {Key: "y", Label: verb, Pick: do},
	}}}
}

func (d *dialog) view(width, height int) []string {
	title := text.Theme.Title.Render(text.Clip(d.title, width-14))
	rows, more := d.View(width-1, height-1)
	return append([]string{pane.Rule(title, more, width)}, rows...)
}

// hint explains what has the focus. It is as tall as the tallest field's, so that the form stays in its place.
func (d *dialog) hint(width int) (rows []string) {
	if f := d.Field(); f != nil {
		rows = statusRows(f.Hint, width)
	} else if o := d.Option(); o != nil {
		rows = statusRows(o.Off, width)
	}
	for _, f := range d.Fields {
		if len(rows) < maxStatusRows && len(f.Hint) > width {
			rows = append(rows, make([]string, max(0, len(statusRows(f.Hint, width))-len(rows)))...)
		}
	}
	return rows
}

// typing is the field that takes text: the one with the focus, or else the first.
func (d *dialog) typing() *pane.Field {
	if d.Field() == nil && len(d.Fields) > 0 {
		d.Focus = 0
	}
	return d.Field()
}

func (m *model) drawer(room int) []string {
	switch {
	case m.dialog != nil:
		return m.dialog.view(m.width, room)
	case m.tour != nil:
		return m.tour.view(m.width)
	}
	return nil
}

func (m *model) dialogKeys() []binding {
	d := m.dialog
	f, next, previous := d.Field(), "down tab", "up shift+tab"
	if len(d.Fields) == 0 {
		next, previous = next+" j", previous+" k"
	}
	last := len(d.Fields) + len(d.Options) - 1
	leap := func(keys string, by int) binding {
		return binding{keys: when(f == nil || strings.HasPrefix(keys, "pg"), keys), do: change(func() { d.Focus = max(0, min(d.Focus+by, last)) })}
	}
	keys := []binding{{keys: "enter", label: cmp.Or(when(f != nil, d.verb), "choose"), do: command(m.accept)}}
	for i, option := range d.Options {
		keys = append(keys, binding{keys: option.Key, label: when(option.Key == "y", strings.ToLower(option.Label)), do: command(func() tea.Cmd { d.Focus = len(d.Fields) + i; return m.accept() })})
	}
	return slices.Concat(keys, []binding{
		{keys: next, label: when(len(d.Fields)+len(d.Options) > 1, "move"), do: change(func() { d.Move(1) })},
		{keys: previous, do: change(func() { d.Move(-1) })},
		leap("pgdown", m.height/2), leap("pgup", -m.height/2), leap("end"+when(len(d.Fields) == 0, " G"), last), leap("home"+when(len(d.Fields) == 0, " g"), -last),
		{keys: when(f != nil && f.Choices != nil, "space"), label: when(f != nil && f.Choices != nil, "change"), do: change(func() { f.Turn(1) })},
	}, d.keys, []binding{
		{keys: "ctrl+g", label: when(m.session != nil, "$EDITOR"), off: when(f == nil || f.Choices != nil, "Only a text can go to the editor."), do: command(func() tea.Cmd { m.editing(true); return editExternally(f) })},
		{keys: "esc", label: cmp.Or(d.exit, "cancel"), do: command(m.dismiss)},
	})
}

func (m *model) dismiss() tea.Cmd {
	d := m.dialog
	if m.dialog = nil; d.closed != nil {
		d.closed()
	}
	if d.cancel != nil {
		return d.cancel()
	}
	return nil
}

// accept picks the option or submits the form. It first goes to a required field that is still empty.
func (m *model) accept() tea.Cmd {
	d := m.dialog
	if option := d.Option(); option != nil && option.Off != "" {
		m.notice = cannot(option.Off)
		return nil
	} else if option != nil {
		cmd := option.Pick()
		m.closeDialog(d)
		return cmd
	}
	switch missing := slices.IndexFunc(d.Fields, func(f *pane.Field) bool { return f.Required && f.Value() == "" }); {
	case missing == d.Focus:
		m.notice = cannot(d.Field().Name + " is required.")
		return nil
	case missing >= 0:
		d.Focus = missing
		return nil
	}
	cmd, err := d.submit()
	if err != nil {
		m.notice = bad(err.Error())
		return nil
	}
	m.closeDialog(d)
	return cmd
}

// closeDialog leaves a dialog that has taken this one's place, and the start screen until there is a walk.
func (m *model) closeDialog(d *dialog) {
	if d.closed != nil {
		d.closed()
	}
	if m.dialog == d && m.session != nil {
		m.dialog = nil
	}
}

// editExternally lends the terminal to the person's editor, for the text of a field.
func editExternally(f *pane.Field) tea.Cmd {
	value := f.Value()
	return func() tea.Msg {
		file, err := os.CreateTemp("", "mcpwalk-*.txt")
		if err != nil {
			return bad(err.Error())
		}
		path := file.Name()
		_, err = file.WriteString(value)
		if err = errors.Join(err, file.Close()); err != nil {
			return bad(errors.Join(err, os.Remove(path)).Error())
		}
		words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("VISUAL")), strings.TrimSpace(os.Getenv("EDITOR")), when(runtime.GOOS == "windows", "notepad"), "vi"))
		editor := exec.Command(words[0], append(words[1:], path)...)
		return tea.ExecProcess(editor, func(err error) tea.Msg {
			edited, unread := os.ReadFile(path)
			if err = cmp.Or(err, unread, os.Remove(path)); err != nil {
				return bad(fmt.Sprintf("%s: %v", words[0], err))
			}
			return then(func(*model) tea.Cmd { f.Input = pane.NewInput(strings.TrimRight(string(edited), "\r\n")); return nil })
		})()
	}
}
