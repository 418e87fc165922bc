//go:build unix

package cli_test

import (
	"flag"
	"fmt"
	"html"
	"image/color"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

var (
	picture  = flag.String("picture", "", "write the README's picture to this SVG `file`")
	pictures = flag.String("pictures", "", "write every view, light and dark, to this `directory`")
)

// palette is a terminal's background, its foreground, and its colours from red to cyan.
type palette [8]string

var palettes = map[string]palette{
	"dark":  {"#15181e", "#dde1e8", "#ff7b72", "#7ee787", "#e3b341", "#79a8ff", "#d2a8ff", "#56d4dd"},
	"light": {"#ffffff", "#000000", "#cd0000", "#00cd00", "#cdcd00", "#0000ee", "#cd00cd", "#00cdcd"}, // xterm's
}

func (p palette) of(c color.Color, otherwise string) string {
	if basic, ok := c.(ansi.BasicColor); ok && basic%8 >= 1 && basic%8 <= 6 {
		return p[1+basic%8]
	} else if c == nil {
		return otherwise
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}

const cellWidth, cellHeight = 9, 19

// strokes draw what has to meet its neighbours whatever the font, from a cell's top left corner.
var strokes = map[string]string{
	"─": "m0 9.5h9", "│": "m4.5 0v19", "╌": "m1 9.5h2.5m2 0h2.5",
	"╭": "m4.5 19v-5q0-4.5 4.5-4.5", "╮": "m4.5 19v-5q0-4.5-4.5-4.5", "╰": "m4.5 0v5q0 4.5 4.5 4.5", "╯": "m4.5 0v5q0 4.5-4.5 4.5",
	"┼": "m4.5 0v19m-4.5-9.5h9",
}

// svg draws the emulator's cells, a run of one style at a time.
func (s *terminal) svg(p palette) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, out := s.emulator, &strings.Builder{}
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-10 -10 %[1]d %[2]d" width="%[1]d" font-size="15" `+
		`font-family="ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace">`+"\n"+`<rect x="-10" y="-10" width="%[1]d" height="%[2]d" rx="8" fill="%[3]s"/>`+"\n",
		e.Width()*cellWidth+20, e.Height()*cellHeight+20, p[0])
	for y := range e.Height() {
		for x := 0; x < e.Width(); {
			from, style, glyphs, places, path := x, e.CellAt(x, y).Style, "", "", ""
			for ; x < e.Width() && e.CellAt(x, y).Style.Equal(&style); x += max(1, e.CellAt(x, y).Width) {
				if content := e.CellAt(x, y).Content; strokes[content] != "" {
					path += fmt.Sprintf("M%d %d%s", x*cellWidth, y*cellHeight, strokes[content])
				} else if strings.TrimSpace(content) != "" {
					glyphs, places = glyphs+html.EscapeString(content), places+fmt.Sprint(x*cellWidth, " ")
				}
			}
			ink, paper, looks := p.of(style.Fg, p[1]), p.of(style.Bg, p[0]), ""
			if style.Attrs&uv.AttrReverse != 0 {
				ink, paper = paper, ink
			}
			for look, applies := range map[string]bool{
				` opacity=".6"`: style.Attrs&uv.AttrFaint != 0, ` font-weight="bold"`: style.Attrs&uv.AttrBold != 0, ` text-decoration="underline"`: style.Underline != 0,
			} {
				if applies {
					looks += look
				}
			}
			if paper != p[0] {
				fmt.Fprintf(out, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, from*cellWidth, y*cellHeight, (x-from)*cellWidth, cellHeight, paper)
			}
			if path != "" {
				fmt.Fprintf(out, `<path d="%s" fill="none" stroke="%s"%s/>`, path, ink, looks)
			}
			if glyphs != "" {
				fmt.Fprintf(out, `<text x="%s" y="%d" fill="%s"%s>%s</text>`, strings.TrimSpace(places), y*cellHeight+14, ink, looks, glyphs)
			}
		}
		out.WriteString("\n")
	}
	return out.String() + "</svg>\n"
}

func (s *terminal) draw(path string, p palette) {
	s.atRest(40 * time.Millisecond)
	if err := os.WriteFile(path, []byte(s.svg(p)), 0o644); err != nil {
		s.Fatal(err)
	}
}

// shot waits for a view, and with -pictures draws it.
func (s *terminal) shot(name string, phrases ...string) *terminal {
	s.Helper()
	s.sees(phrases...)
	if *pictures != "" {
		s.draw(filepath.Join(*pictures, fmt.Sprintf("%d-%s-%s.svg", s.emulator.Width(), s.theme, name)), palettes[s.theme])
	}
	return s
}

func TestScreenPicture(t *testing.T) {
	s := inTerminal(t, command(t, "demo", "--fault", "issuer-slash"), 112, 32)
	s.sees("enter next").press("a").sees("Fix, on the", "issuer-mismatch", "f fix server")
	if *picture != "" {
		s.draw(*picture, palettes["dark"])
	}
}
