package pane

import (
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"mcpwalk/ui/text"
)

// Input is a text with a caret, edited with the keys of a shell. It keeps line breaks, which
// the text input of bubbles drops; that one also searches the PATH at the start of every command.
type Input struct {
	before, after string
	Offered       bool // the text is selected: typing replaces it, and any other key keeps it
}

// NewInput puts the caret at the end of a value.
func NewInput(value string) Input { return Input{before: value} }

// Value is the text.
func (in *Input) Value() string { return in.before + in.after }

// Press types a key's text, or else edits.
func (in *Input) Press(key tea.KeyPressMsg) {
	if key.Text != "" {
		if in.Offered {
			*in = Input{}
		}
		in.before += key.Text
		return
	}
	_, back := utf8.DecodeLastRuneInString(in.before)
	_, ahead := utf8.DecodeRuneInString(in.after)
	kept := in.before[:len(in.before)-back]
	switch key.String() {
	case "left", "ctrl+b":
		in.before, in.after = kept, in.before[len(kept):]+in.after
	case "right", "ctrl+f":
		in.before, in.after = in.before+in.after[:ahead], in.after[ahead:]
	case "home", "ctrl+a":
		in.before, in.after = "", in.Value()
	case "end", "ctrl+e":
		in.before, in.after = in.Value(), ""
	case "backspace", "ctrl+h":
		in.before = kept
	case "delete", "ctrl+d":
		in.after = in.after[ahead:]
	case "ctrl+w", "alt+backspace":
		in.before = in.before[:strings.LastIndexAny(strings.TrimRight(in.before, " /"), " /")+1]
	case "ctrl+u":
		in.before = ""
	case "ctrl+k":
		in.after = ""
	}
	in.Offered = false
}

// View draws the text around the caret in no more than so many rows.
func (in *Input) View(width, height int, hidden bool) []string {
	reach := width * height * utf8.UTFMax
	before := strings.ToValidUTF8(in.before[max(0, len(in.before)-reach):], "")
	before, after := text.Block(before), text.Block(text.Head(in.after, reach))
	if hidden {
		before, after = strings.Repeat("•", utf8.RuneCountInString(before)), strings.Repeat("•", utf8.RuneCountInString(after))
	}
	under, _ := ansi.FirstGraphemeCluster(after, ansi.GraphemeWidth)
	after = after[len(under):]
	if under == "" || under == "\n" {
		under, after = " ", under+after
	}
	rows := strings.Split(ansi.Hardwrap(before+under, width, true), "\n")
	caretRow := len(rows) - 1
	last := strings.TrimSuffix(rows[caretRow], under) + text.Theme.Selected.Render(under)
	rows = append(rows[:caretRow], strings.Split(ansi.Hardwrap(last+after, width, true), "\n")...)
	first := max(0, caretRow-height+1)
	return rows[first:min(len(rows), first+height)]
}
