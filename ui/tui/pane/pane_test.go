package pane_test

import (
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

func anyText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{"word", " ", "\n", "\r\n", "\t", "한글", "🎉", "👩‍💻", "\x1b[2J", "\u202e", "\xff", `{"a":[`, `"b"`, "]}", strings.Repeat("x", 3000)})
	return rapid.Map(rapid.SliceOfN(pieces, 0, 30), func(parts []string) string { return strings.Join(parts, "") })
}

func wantFitting(t *rapid.T, rows []string, width, height int) {
	if len(rows) > height {
		t.Fatalf("%d rows in a height of %d", len(rows), height)
	}
	for _, row := range rows {
		if plain := ansi.Strip(row); text.Width(row) > width || plain != text.Line(plain) || strings.Contains(row, "\x1b[2J") {
			t.Fatalf("%q is unsafe, or wider than %d", row, width)
		}
	}
}

func TestDocFitsAndEscapesWhereverItIsScrolled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var doc pane.Doc
		label := strings.Repeat("k", rapid.IntRange(0, 28).Draw(t, "label"))
		doc.Open(append(pane.Split(pane.Line{Label: label, Text: anyText().Draw(t, "text")}), pane.JSON(anyText().Draw(t, "json"))...))
		for range 10 {
			width, height := rapid.IntRange(32, 120).Draw(t, "width"), rapid.IntRange(1, 30).Draw(t, "height")
			doc.Resize(width, height)
			doc.Move(rapid.IntRange(-50, 50).Draw(t, "move"))
			doc.Scroll(rapid.IntRange(-50, 50).Draw(t, "scroll"))
			doc.Fold()
			rows, _ := doc.View(true)
			wantFitting(t, rows, width, height)
		}
	})
}

func TestInputFitsAndKeepsItsTextWhereverTheCaretIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value, width, height := anyText().Draw(t, "value"), rapid.IntRange(10, 80).Draw(t, "width"), rapid.IntRange(1, 8).Draw(t, "height")
		input := pane.NewInput(value)
		for range rapid.IntRange(0, 40).Draw(t, "lefts") {
			input.Press(tea.KeyPressMsg{Code: tea.KeyLeft})
		}
		wantFitting(t, input.View(width, height, false), width, height)
		if input.Value() != value {
			t.Fatalf("the text became %q", input.Value())
		}
	})
}

func TestSplitLosesNothingButLineBreaks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, joined := anyText().Draw(t, "text"), ""
		for _, line := range pane.Split(pane.Line{Text: whole}) {
			joined += line.Text
		}
		if unbroken := strings.NewReplacer("\r", "", "\n", "").Replace; unbroken(joined) != unbroken(whole) {
			t.Fatalf("got %q", joined)
		}
	})
}

func TestFindGoesRoundInBothDirectionsAndOpensFolds(t *testing.T) {
	doc := pane.Doc{Query: "needle"}
	filler := strings.Repeat("z", 80)
	doc.Open(pane.JSON(`{"first":"Needle","inner":{"second":"NEEDLE","a":"` + filler + `"},"third":"needle"}`))
	doc.Resize(100, 3)
	doc.Move(2)
	doc.Fold()
	doc.Jump(false)
	var found []string
	for _, direction := range []int{0, 0, 1, 1, 1, -1, -1} {
		if doc.Find(direction) {
			found = append(found, doc.Selected().Term)
		}
	}
	if want := []string{"first", "first", "second", "third", "first", "third", "second"}; !slices.Equal(found, want) {
		t.Errorf("found %v, want %v", found, want)
	}
	doc.Query = "absent"
	if doc.Find(1) {
		t.Error("found what is not there")
	}
}
