package report_test

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

func TestASuspectedFindingShowsWhatWasTriedAndItsSuspects(t *testing.T) {
	without := func(name string) []trace.Change { return []trace.Change{{Kind: trace.ChangeParameter, Name: name}} }
	f := trace.Finding{
		Rule: "rule", Severity: trace.Error, Basis: trace.Suspected, Cause: "The token is refused.", Fix: "Mend it.",
		Experiments: []trace.Experiment{{Trial: 4, Changes: without("scope")}, {Changes: without("resource")}},
		Suspects:    []trace.Suspect{{Cause: "Another audience.", Owner: trace.MCPServer, Fix: "Mend it.", Check: "Read the log."}},
	}
	const want = `? The token is refused.
  Still fails: without scope
  Not tried, as it needs your consent: without resource
  The cause is not known. Suspects, the likeliest first:
  1. Another audience.
     Check: Read the log.
     If so, on the MCP server: Mend it.
  suspected, not proven · rule`
	if got := ansi.Strip(strings.Join(report.Finding(f, 80), "\n")); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestTwoURLsAreCutDownToWhereTheyDiffer(t *testing.T) {
	for to, want := range map[string]string{
		"http://localhost:81/cb":  "with 127.0.0.1, with localhost",
		"http://127.0.0.1/cb":     "with 127.0.0.1:81, with 127.0.0.1",
		"http://127.0.0.1:81/cb/": "with …/cb, with …/cb/",
		"https://app.test/back":   "with http://127.0.0.1:81/cb, with https://app.test/back",
	} {
		before, after := report.Sides(trace.Experiment{Changes: []trace.Change{{Kind: trace.ChangeRedirectURI, From: "http://127.0.0.1:81/cb", To: to}}})
		if got := before + ", " + after; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACommandThatWouldDoMoreThanCheckIsNotShown(t *testing.T) {
	for _, command := range []string{"echo x", "mcpwalk check x; echo x", "mcpwalk check $(echo x)", `mcpwalk check "$HOME"`, "mcpwalk check 'x", "mcpwalk check x >y"} {
		if _, shown := report.Command(trace.Finding{Command: command}); shown != "" {
			t.Errorf("%q is shown", shown)
		}
	}
}
