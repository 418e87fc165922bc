package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"

	"mcpwalk/inspect/parse"
	"mcpwalk/ui/text"
)

const maxInput = 64 << 20

// app is the process's common flags and its streams. Results go to out; progress and questions go to errOut.
type app struct {
	*options
	in          io.Reader
	out, errOut io.Writer
	lines       chan string // of in, once something has asked for one
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(file.Fd())
}

func (a *app) interactive() bool { return isTerminal(a.in) && isTerminal(a.out) && !a.json }

// enableANSI has an older Windows console obey escape sequences, which it would otherwise print.
func enableANSI(stream io.Writer) {
	file, isFile := stream.(*os.File)
	if isFile {
		lipgloss.EnableLegacyWindowsANSI(file)
	}
}

// styled adapts colours to what the stream can show, or removes them.
func styled(stream io.Writer) io.Writer { return colorprofile.NewWriter(stream, os.Environ()) }

// width is the room for a report on the stream.
func width(stream io.Writer) int {
	if file, ok := stream.(*os.File); ok {
		if columns, _, err := term.GetSize(file.Fd()); err == nil && columns > 0 {
			return min(columns, 120)
		}
	}
	return 100
}

// tell writes lines, which are escaped already, for the person.
func (a *app) tell(lines ...string) {
	_, _ = io.WriteString(styled(a.errOut), strings.Join(lines, "\n")+"\n") // a closed stderr must not end the walk
}

// say escapes and wraps a sentence for the person.
func (a *app) say(format string, args ...any) {
	a.tell(text.Wrap(fmt.Sprintf(format, args...), width(a.errOut))...)
}

// typedLines delivers the lines of standard input, and closes at its end.
func (a *app) typedLines() <-chan string {
	if a.lines == nil {
		a.lines = make(chan string)
		go func() {
			defer close(a.lines)
			for lines := bufio.NewScanner(a.in); lines.Scan(); { // parse.Text would hold back a lone Enter
				a.lines <- strings.TrimSpace(lines.Text())
			}
		}()
	}
	return a.lines
}

func (a *app) readLine(ctx context.Context) (string, error) {
	select {
	case line, ok := <-a.typedLines():
		if !ok {
			return "", io.EOF
		}
		return line, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// confirm asks for consent. Without a terminal there is none.
func (a *app) confirm(ctx context.Context, question string) bool {
	if !isTerminal(a.in) || !isTerminal(a.errOut) {
		return false
	}
	a.say("%s [y/N]", question)
	answer, _ := a.readLine(ctx) // no answer is a no
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

// readValue reads a flag's value, which may also be @FILE, or - for standard input.
func (a *app) readValue(value string) (string, error) {
	if value == "-" {
		return parse.ReadText(a.in, maxInput)
	}
	if path, isFile := strings.CutPrefix(value, "@"); isFile {
		return readFile(path)
	}
	return value, nil
}

func readFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return parse.ReadText(file, maxInput)
}
