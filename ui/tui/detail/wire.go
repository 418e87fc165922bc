package detail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// maxExchanges bounds the exchanges of one document. The timeline has each on its own.
const maxExchanges = 50

// Exchanges lists what an attempt sent, without its experiments. For one that only read an earlier reply, it gives that exchange.
func Exchanges(w *chain.Walk, a *chain.Attempt) []*chain.Exchange {
	var read *chain.Exchange
	if a.Step == trace.StepChallenge && a.State.Challenge != nil {
		read = w.Exchange(a.State.Challenge.Exchange)
	} else if a.Step == trace.StepSession && a.State.Session != nil {
		read = w.Exchange(a.State.Session.Exchange)
	}
	if len(a.Exchanges) == 0 && read != nil {
		return []*chain.Exchange{read}
	}
	return slices.DeleteFunc(slices.Clone(a.Exchanges), func(x *chain.Exchange) bool { return x.Purpose.IsTrial() })
}

// Main is the last request that is more than evidence, or nil.
func Main(exchanges []*chain.Exchange) *chain.Exchange {
	for _, x := range slices.Backward(exchanges) {
		if !x.Purpose.Aside() && x.Purpose != trace.ForCallback && x.Purpose != trace.ForStream {
			return x
		}
	}
	return nil
}

// Wire shows exchanges as they were sent and received.
func (s *Sheet) Wire(exchanges []*chain.Exchange) {
	const budget = 256 << 10 // of bodies to indent
	spent := 0
	for i, x := range exchanges {
		if i == maxExchanges || spent > budget {
			s.heading(text.Count(len(exchanges)-i, "more exchange") + " on the Timeline page")
			break
		}
		s.gap()
		if i > 0 {
			s.rule()
		}
		s.exchange(x)
		spent += min(len(x.Response.Body), budget*2/3)
	}
	if len(exchanges) == 0 {
		s.aside("This step sent nothing.")
	}
}

func (s *Sheet) exchange(x *chain.Exchange) {
	r := x.Response
	s.write(&text.Theme.Title, text.Theme.Accent.Render("→ "), x.Method+" "+x.URL)
	if abandoned(x) {
		s.write(&text.Theme.Faint, "  ", "cancelled")
	} else if r.Failure != nil { // the reply may be a screen further down
		s.write(&text.Theme.Bad, "  ", "✗ "+report.Status(x))
	} else if x.Done {
		s.write(new(statusStyle(x)), "  ", "answered "+report.Status(x)+" in "+text.Millis(r.Timing.Total))
	}
	sent := len(s.Lines)
	s.message(x.Headers, x.Body)
	for i := range s.Lines[sent:] {
		s.Lines[sent+i].Folded = s.Lines[sent+i].Term == "_meta" // the same in every request
	}
	if proof := x.Proof; proof != nil {
		s.heading("What the DPoP proof says")
		s.pairs("htm", proof.Method, "htu", proof.URL, "iat", proof.IssuedAt.Local().Format(time.DateTime),
			"nonce", proof.Nonce, "ath", proof.TokenHash, "alg", proof.Algorithm, "jkt", proof.Thumbprint)
	}
	s.gap()
	if r.Status != 0 {
		s.write(new(statusStyle(x).Bold(true)), text.Theme.Accent.Render("← "), strings.TrimSpace(fmt.Sprintf("%s %d %s", r.Proto, r.Status, r.Reason)))
		if r.Normalised {
			s.aside("Normalised: the order and case of these headers are not the wire's.")
		}
		s.message(r.Headers, r.Body)
		s.gap()
	}
	if r.Redirect != nil {
		s.write(nil, text.Redirect(r.Redirect).Icon()+" ", report.Decision(r))
	}
	if r.Failure != nil && !abandoned(x) {
		s.marked(text.Outcome(trace.Failed), cmp.Or(r.Failure.Detail, string(r.Failure.Kind)))
	}
	if !x.Done {
		s.aside("No reply so far.")
		return
	}
	s.aside(report.Timing(r.Timing))
}

func (s *Sheet) message(headers parse.Fields, body string) {
	const maxParsed = 256 << 10
	for _, h := range first(headers, maxFields) {
		s.add(pane.Split(pane.Line{Label: text.Theme.Key.Render(text.Clip(h.Name, s.Width-2)) + ": ", Text: h.Value, Term: h.Name})...)
	}
	s.leftOut(len(headers)-maxFields, "header", "")
	if body == "" {
		return
	}
	s.gap()
	switch mediaType := (trace.Response{Headers: headers}).MediaType(); {
	case len(body) > maxParsed:
		s.aside(text.Bytes(len(body)) + ", as it came")
		s.say(body)
	case mediaType == "application/x-www-form-urlencoded":
		s.fields(parse.Form(body))
	case mediaType == "text/event-stream":
		s.events(body)
	default:
		s.add(pane.JSON(body)...)
	}
}

// events keeps every line of a stream, comments and ids included, and indents the data.
func (s *Sheet) events(body string) {
	for line := range strings.Lines(body) {
		line = strings.TrimRight(line, "\r\n")
		if data, isData := strings.CutPrefix(line, "data:"); isData && strings.HasPrefix(strings.TrimSpace(data), "{") {
			s.aside("data:")
			s.add(pane.JSON(strings.TrimSpace(data))...)
		} else if line == "" {
			s.gap()
		} else {
			s.aside(line)
		}
	}
}
