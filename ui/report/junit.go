package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// testCase is one JUnit test case. It has failed if Failure is set.
type testCase struct {
	Name    string
	Took    time.Duration
	Skipped bool
	Failure string // one line
	Detail  string // shown with the failure, or else as the case's output
}

// JUnit writes a case for each attempt that still counts, and for each step that was never reached, and each required host.
func JUnit(out io.Writer, w *chain.Walk, requiredHosts ...string) error {
	var cases []testCase
	repeats := map[trace.Step]int{}
	for _, a := range w.Attempts {
		if a.Superseded {
			continue
		}
		c := attemptCase(w, a)
		repeats[a.Step]++
		if repeats[a.Step] > 1 {
			c.Name += fmt.Sprintf(" #%d", repeats[a.Step])
		}
		cases = append(cases, c)
	}
	for _, step := range w.Steps() {
		if repeats[step] == 0 {
			cases = append(cases, testCase{Name: string(step), Skipped: true})
		}
	}
	return writeJUnit(out, "mcpwalk check "+w.URL, append(cases, hostCases(w, requiredHosts)...))
}

func attemptCase(w *chain.Walk, a *chain.Attempt) testCase {
	c := testCase{Name: string(a.Step), Took: a.Elapsed, Skipped: a.Outcome == trace.Skipped || a.Outcome == trace.Running}
	detail := []string{a.Summary}
	for _, f := range a.Findings {
		if f.Stops() && c.Failure == "" {
			c.Failure = Gloss(f)
		}
		for _, line := range Whole(w, f, 100) {
			detail = append(detail, ansi.Strip(line))
		}
	}
	c.Detail = strings.TrimSpace(strings.Join(detail, "\n"))
	return c
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
	Skipped *struct{}     `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

func writeJUnit(out io.Writer, suite string, cases []testCase) error {
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
	s := junitSuite{Name: text.Line(suite), Tests: len(cases)}
	var total time.Duration
	for _, c := range cases {
		entry := junitCase{Name: text.Line(c.Name), Class: s.Name, Time: seconds(c.Took), Output: text.Block(c.Detail)}
		total += c.Took
		switch {
		case c.Failure != "":
			entry.Failure, entry.Output = &junitFailure{text.Line(c.Failure), entry.Output}, ""
			s.Failures++
		case c.Skipped:
			entry.Skipped = &struct{}{}
			s.Skipped++
		}
		s.Cases = append(s.Cases, entry)
	}
	s.Time = seconds(total)
	encoded, err := xml.MarshalIndent(s, "  ", "  ")
	if err == nil {
		_, err = fmt.Fprintf(out, "%s<testsuites>\n%s\n</testsuites>\n", xml.Header, encoded)
	}
	return err
}
