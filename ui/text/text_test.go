package text_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

func TestAnyTextIsSafeAndFits(t *testing.T) {
	pieces := []string{
		"a", "word", " ", "\n", "\r", "\r\n", "\t", "\x00", "\x07", "\x7f", "\x1b[2J", "\x1b]52;c;eA==\x07", "\x9b", "\u009b", "\xff", "\xe4\xb8",
		"\u202e", "\u2066", "\u200f", "\u2028", "é", "e\u0301", "世界", "👩‍💻", `"`, `":`, `\`, "12", "null",
	}
	acts := func(r rune) bool { return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl) }
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var input string
		for range random.IntN(25) {
			input += pieces[random.IntN(len(pieces))]
		}
		width := 2 + random.IntN(30)
		wrapped := text.Wrap(input, width)
		fitted := append(slices.Clone(wrapped), text.Clip(input, width))
		for _, line := range slices.Concat(fitted, strings.Split(text.Block(input), "\n"), []string{text.Line(input)}) {
			if !utf8.ValidString(line) || strings.ContainsFunc(line, acts) {
				t.Fatalf("%q gave %q", input, line)
			}
		}
		if i := slices.IndexFunc(fitted, func(line string) bool { return text.Width(line) > width }); i >= 0 {
			t.Fatalf("%q gave %q, wider than %d", input, fitted[i], width)
		}
		ink := func(s string) string { return strings.Join(strings.Fields(s), "") }
		if ink(strings.Join(wrapped, "")) != ink(text.Block(input)) {
			t.Fatalf("wrapping %q lost text: %q", input, wrapped)
		}
		var written strings.Builder
		if err := text.WriteBlock(&written, input); err != nil || written.String() != text.Block(input) {
			t.Fatalf("WriteBlock(%q) gave %q, %v", input, written.String(), err)
		}
		if got := ansi.Strip(text.ColourJSON(input)); got != text.Line(input) {
			t.Fatalf("colouring %q changed it to %q", input, got)
		}
	}
}

func TestExamples(t *testing.T) {
	deep := strings.Repeat("[", 900) + strings.Repeat("1,", 5000) + "1" + strings.Repeat("]", 900)
	for _, c := range [][2]string{
		{text.Line("a\x1b[0m\n\u202e\xff世"), `a\x1b[0m\n\u202e\xff世`},
		{text.Block("a\tb\r\nc\r"), "a    b\nc\\r"},
		{text.Clip("世界世界", 6), "世界…"},
		{text.Clip("exact", 5), "exact"},
		{strings.Join(text.Wrap("one two three\n\nabcdefghij", 7), "|"), "one two|three||abcdefg|hij"},
		{text.Millis(400 * time.Microsecond), "0.4 ms"},
		{text.Millis(41200 * time.Microsecond), "41 ms"},
		{text.Millis(1234 * time.Millisecond), "1.2 s"},
		{text.Millis(185 * time.Second), "3m05s"},
		{text.Bytes(1536), "1.5 KiB"},
		{text.PrettyJSON(`{"b":12345678901234567890,"a":[1,2]}`), `{"b": 12345678901234567890, "a": [1, 2]}`},
		{text.PrettyJSON(`{"a":oops}`), `{"a":oops}`},
		{text.PrettyJSON(deep), deep},
	} {
		if c[0] != c[1] {
			t.Errorf("got %.200q, want %.200q", c[0], c[1])
		}
	}
}

func TestTheSixEndingsShareNothing(t *testing.T) {
	seen := map[string]trace.Ending{}
	for _, ending := range []trace.Ending{
		trace.CallOK, trace.CallIsError, trace.CallNeedsScope, trace.CallUnauthorized, trace.CallRPCError, trace.CallFailed,
	} {
		mark := text.Ending(ending)
		for _, trait := range []string{mark.Symbol, mark.Word, fmt.Sprint(mark.Style.GetForeground())} {
			if other, taken := seen[trait]; taken {
				t.Errorf("%s and %s share %s", ending, other, trait)
			}
			seen[trait] = ending
		}
	}
}

func BenchmarkClip50MB(b *testing.B) {
	huge := strings.Repeat("x", 50<<20)
	for b.Loop() {
		text.Clip(huge, 80)
	}
}

func TestWrapBeginsAnOverlongWordWhereItStands(t *testing.T) {
	if got, want := strings.Join(text.Wrap("GET abcdefghijkl to wrapped", 10), "|"), "GET abcdef|ghijkl to|wrapped"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
