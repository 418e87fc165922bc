package pane

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"mcpwalk/ui/text"
)

// Field is one value of a Form: typed, or one of Choices.
type Field struct {
	Input
	Name, Hint, Placeholder string
	Choices                 []string
	Required, Hidden        bool
}

// Option is one entry of a menu.
type Option struct {
	Key, Label, Detail string
	Off                string // why it cannot be picked
	Heading            string // starts a group
	Pick               func()
}

// Form is a text, then fields, then a menu. Any of them may be missing.
type Form struct {
	Intro   []Line
	Fields  []*Field
	Options []Option
	Focus   int // among the fields and then the options
	top     int
	owners  []int // for each row last drawn, the Focus that it stands for, or -1
}

// Field is the field with the focus, or nil.
func (f *Form) Field() *Field {
	if f.Focus < len(f.Fields) {
		return f.Fields[f.Focus]
	}
	return nil
}

// Option is the option with the focus, or nil.
func (f *Form) Option() *Option {
	if i := f.Focus - len(f.Fields); i >= 0 && i < len(f.Options) {
		return &f.Options[i]
	}
	return nil
}

// Move moves the focus, round the ends.
func (f *Form) Move(by int) {
	if count := len(f.Fields) + len(f.Options); count > 0 {
		f.Focus = (f.Focus + by%count + count) % count
	}
}

// Click moves the focus to a visible row, and reports whether it stands for anything.
func (f *Form) Click(row int) bool {
	row += f.top
	if row < 0 || row >= len(f.owners) || f.owners[row] < 0 {
		return false
	}
	f.Focus = f.owners[row]
	return true
}

// Press hands a key to the field.
func (f *Field) Press(key tea.KeyPressMsg) {
	if f.Choices == nil {
		f.Input.Press(key)
	} else {
		f.Turn(map[string]int{"left": -1, "h": -1, "right": 1, "l": 1}[key.String()])
	}
}

// Turn takes the next of the choices, or with -1 the one before.
func (f *Field) Turn(by int) {
	f.Input = NewInput(f.Choices[(max(0, slices.Index(f.Choices, f.Value()))+by+len(f.Choices))%len(f.Choices)])
}

func (f *Field) view(width, height int, focused bool) []string {
	value := f.Value()
	switch {
	case f.Choices != nil:
		return []string{Faint("‹ ") + text.Clip(cmp.Or(value, f.Placeholder), width-4) + Faint(" ›")}
	case value == "" && focused:
		placeholder := text.Clip(f.Placeholder+" ", width)
		first, _ := ansi.FirstGraphemeCluster(placeholder, ansi.GraphemeWidth)
		return []string{text.Theme.Selected.Render(first) + Faint(placeholder[len(first):])}
	case value == "":
		return []string{Faint(text.Clip(f.Placeholder, width))}
	case focused && f.Offered:
		return []string{text.Theme.Selected.Render(text.Clip(value, width))}
	case focused:
		return f.View(width, height, f.Hidden)
	case f.Hidden:
		return []string{"••••••"}
	}
	return []string{text.Clip(value, width)}
}

// View draws no more rows than the height, with the focus among them.
func (f *Form) View(width, height int) (rows []string, more string) {
	rows = Rows(f.Intro, width)
	if len(rows) > 0 {
		rows = append(rows, "")
	}
	f.owners = slices.Repeat([]int{-1}, len(rows))
	add := func(owner int, added ...string) {
		rows, f.owners = append(rows, added...), append(f.owners, slices.Repeat([]int{owner}, len(added))...)
	}
	nameWidth, labelWidth := 0, 0
	for _, field := range f.Fields {
		nameWidth = max(nameWidth, text.Width(text.Clip(field.Name, width/3))+2)
	}
	for i, field := range f.Fields {
		name := text.Clip(field.Name, width/3)
		if field.Required {
			name += "*"
		}
		label := Row(text.Theme.Key.Bold(i == f.Focus).Render(text.Pad(name, nameWidth)), 0, i == f.Focus, false) + " "
		for _, row := range field.view(width-nameWidth-3, min(8, height), i == f.Focus) {
			add(i, " "+label+row)
			label = strings.Repeat(" ", nameWidth+2)
		}
	}
	for _, option := range f.Options {
		labelWidth = max(labelWidth, text.Width(text.Clip(option.Label, width-6)))
	}
	for i, option := range f.Options {
		if option.Heading != "" {
			add(-1, "", " "+text.Theme.Title.Render(text.Clip(option.Heading, width-2)))
		} else if i == 0 && len(f.Fields) > 0 {
			add(-1, "")
		}
		add(len(f.Fields)+i, " "+Row(option.view(min(labelWidth, width/3), width-3), width-2, len(f.Fields)+i == f.Focus, true))
	}
	if first := slices.Index(f.owners, f.Focus); first >= 0 {
		last := first
		for last+1 < len(rows) && f.owners[last+1] == f.Focus {
			last++
		}
		f.top = min(max(f.top, last-height+1), first)
		if f.Focus == 0 { // as much of the intro as fits
			f.top = last - height + 1
		}
	}
	f.top = max(0, min(f.top, len(rows)-height))
	return rows[f.top:min(len(rows), f.top+height)], arrows(f.top > 0, f.top+height < len(rows))
}

func (o Option) view(labelWidth, width int) string {
	label := text.Pad(text.Clip(o.Label, width-3), labelWidth)
	if o.Off != "" {
		label = Faint(label)
	}
	if o.Key != "" {
		label = text.Theme.Key.Render(o.Key) + "  " + label
	}
	return label + "  " + Faint(text.Clip(cmp.Or(o.Off, o.Detail), width-text.Width(label)-2))
}
