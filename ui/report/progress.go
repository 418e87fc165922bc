package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

const (
	progressWidth = 120
	wireBodyLimit = 4 << 10
)

// Progress returns a listener for Log.Listen. It prints each ended attempt, redirect, progress
// notification and warning, that experiments have begun, and with verbose each exchange but theirs.
// Errors and questions are the command's to print.
func Progress(out io.Writer, verbose bool) func(trace.Event) {
	p := &progress{verbose: verbose, warned: map[[2]string]bool{}}
	return func(e trace.Event) {
		if lines := p.lines(e); len(lines) > 0 {
			_ = writeSections(out, lines) // a closed stderr must not end the walk
		}
	}
}

type progress struct {
	verbose  bool
	walk     chain.Walk // its replies bypass the reducer: reading them once more is costly
	warned   map[[2]string]bool
	task     string   // what was last said of one
	tried    int      // the latest attempt whose experiments have been announced
	warnings []string // wait for their attempt's line
}

func (p *progress) lines(e trace.Event) (lines []string) {
	switch {
	case e.Response != nil:
		return append(p.response(*e.Response), p.taskNews(e)...)
	case e.Message != nil:
		return append(notification(e.Message.JSON), p.taskNews(e)...)
	}
	p.walk.Apply(e)
	if f := e.Finding; f != nil && (f.Severity == trace.Warning || f.Ignored) && !p.warned[[2]string{f.Rule, f.Cause}] {
		p.warned[[2]string{f.Rule, f.Cause}] = true
		label := "  " + text.Severity(trace.Warning).Icon() + " "
		p.warnings = append(p.warnings, label+text.Clip(f.Cause, 4*progressWidth)+" "+text.Theme.Faint.Render(text.Line(f.Rule)))
	}
	if a := p.walk.Attempt(e.Attempt); e.Ended != nil && a != nil {
		lines, p.warnings = append([]string{stepLine(a, progressWidth)}, p.warnings...), nil
	} else if p.walk.Question != nil { // the person is waiting, perhaps in vain
		lines, p.warnings = p.warnings, nil
	}
	return lines
}

func (p *progress) response(r trace.Response) []string {
	x := p.walk.Exchange(r.ID)
	if x == nil {
		return nil
	}
	x.Response, x.Done = r, true
	if r.Sent != nil {
		x.Headers = r.Sent
	}
	switch {
	case x.Purpose.IsTrial():
		return p.announceExperiments(p.walk.Attempt(x.Attempt))
	case p.verbose:
		return styleWire(Wire(x, wireBodyLimit))
	case shownNonce(x.Purpose, r):
		return []string{nonceLine(r, progressWidth)}
	case shownRedirect(x.Purpose, r):
		return []string{redirectLine(r, progressWidth)}
	}
	return nil
}

func (p *progress) announceExperiments(a *chain.Attempt) []string {
	news := Experimenting(&p.walk, a)
	if news == "" || p.tried == a.ID {
		return nil
	}
	p.tried = a.ID
	return []string{text.Outcome(trace.Running).Icon() + " " + text.Clip(news, progressWidth)}
}

func notification(message string) []string {
	params, said := gjson.Get(message, "params"), ""
	switch gjson.Get(message, "method").Str {
	case "notifications/progress":
		done := params.Get("progress").Raw
		if total := params.Get("total"); total.Exists() {
			done += "/" + total.Raw
		}
		said = dotted("progress "+done, params.Get("message").Str)
	case "notifications/message":
		said = dotted(params.Get("level").Str, params.Get("data").String())
	default:
		return nil
	}
	return []string{"  " + text.Theme.Faint.Render("… "+text.Clip(said, progressWidth))}
}

// Wire shows an exchange as curl -v does, in escaped lines without styles: ">" was sent,
// "<" was received and "*" is a remark. A body is cut after limit bytes.
func Wire(x *chain.Exchange, limit int) []string {
	r := x.Response
	lines := message(">", x.Method+" "+x.URL, x.Headers, x.Body, limit)
	if r.Status != 0 {
		status := strings.TrimSpace(fmt.Sprintf("%s %d %s", r.Proto, r.Status, r.Reason))
		lines = append(lines, message("<", status, r.Headers, r.Body, limit)...)
	}
	remark := func(s string) { lines = append(lines, "* "+text.Line(s)) }
	if r.Normalised {
		remark("response headers normalised: their order and case are not the wire's")
	}
	if r.Redirect != nil {
		remark("redirect " + Decision(r))
	}
	if r.Failure != nil {
		remark("failed: " + cmp.Or(r.Failure.Detail, string(r.Failure.Kind)))
	}
	if x.Done {
		remark(dotted(Timing(r.Timing), r.Peer.Address, r.Peer.TLS))
	} else {
		remark("no reply was recorded")
	}
	return lines
}

func message(side, first string, headers parse.Fields, body string, limit int) []string {
	lines := []string{side + " " + text.Line(first)}
	for _, h := range headers {
		lines = append(lines, side+" "+text.Line(h.Name+": "+h.Value))
	}
	if body == "" {
		return lines
	}
	lines = append(lines, side)
	for line := range strings.SplitSeq(strings.TrimRight(text.Block(text.Head(body, limit)), "\n"), "\n") {
		lines = append(lines, side+" "+line)
	}
	if len(body) > limit {
		lines = append(lines, fmt.Sprintf("* body cut: the first %s of %s", text.Bytes(limit), text.Bytes(len(body))))
	}
	return lines
}

func styleWire(lines []string) []string {
	for i, line := range lines {
		switch line[0] {
		case '>':
			lines[i] = text.Theme.Accent.Render(line)
		case '*':
			lines[i] = text.Theme.Faint.Render(line)
		}
	}
	return lines
}
