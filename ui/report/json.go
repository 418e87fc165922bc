package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// Document is the JSON report. Its fields are a contract: add to them, do not rename them.
type Document struct {
	OK         bool               `json:"ok"`
	URL        string             `json:"url"`
	Summary    string             `json:"summary"`
	Unfinished trace.Step         `json:"unfinished,omitempty"` // the step at which the record ends early
	Verdict    *trace.Finding     `json:"verdict"`
	Findings   []trace.Finding    `json:"findings"`
	Steps      []Step             `json:"steps"`
	Unreached  []Unreached        `json:"unreached"`
	Hosts      []hosts.Prediction `json:"hosts"`
	Exchanges  []Exchange         `json:"exchanges"`
}

// Step is one attempt, or a step of the chain that was never reached.
type Step struct {
	Step       trace.Step    `json:"step"`
	Outcome    trace.Outcome `json:"outcome"` // passed, failed or skipped
	MS         float64       `json:"ms"`
	PersonMS   float64       `json:"person_ms,omitempty"`
	Summary    string        `json:"summary,omitempty"`
	Why        string        `json:"why,omitempty"`
	Login      string        `json:"login,omitempty"`
	Superseded bool          `json:"superseded,omitempty"`
}

// Exchange is one request and its response, without the bodies.
type Exchange struct {
	ID              int                `json:"id"`
	Step            trace.Step         `json:"step"`
	Purpose         trace.Purpose      `json:"purpose"`
	Method          string             `json:"method"`
	URL             string             `json:"url"`
	RPC             string             `json:"rpc,omitempty"`
	Status          int                `json:"status"`
	RequestHeaders  [][2]string        `json:"request_headers"`
	ResponseHeaders [][2]string        `json:"response_headers"`
	Normalised      bool               `json:"normalised,omitempty"`
	TimingMS        map[string]float64 `json:"timing_ms"`
	Reused          bool               `json:"reused"`
	Redirect        *trace.Redirect    `json:"redirect,omitempty"`
	Failure         *trace.Failure     `json:"failure,omitempty"`
}

func JSON(out io.Writer, w *chain.Walk) error { return WriteJSON(out, NewDocument(w)) }

// WriteJSON writes an indented value. What a terminal would act on is written as \u escapes.
func WriteJSON(out io.Writer, value any) error {
	encoded, err := encode(value)
	return cmp.Or(err, writeEscaped(out, encoded))
}

// writeJSONWith is WriteJSON for an object with more members. Their values are JSON already, and may be too large to copy.
func writeJSONWith(out io.Writer, object any, namesAndValues ...string) error {
	encoded, err := encode(object)
	if err != nil {
		return err
	}
	parts := []string{"{"}
	for member := range slices.Chunk(namesAndValues, 2) {
		parts = append(parts, "\n  \""+member[0]+"\": ", strings.ReplaceAll(readable(member[1]), "\n", "\n  "), ",")
	}
	return writeEscaped(out, append(parts, encoded[1:])...)
}

func encode(value any) (string, error) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return encoded.String(), err
}

func writeEscaped(to io.Writer, parts ...string) error {
	out := bufio.NewWriterSize(to, 64<<10) // it keeps the first error for Flush
	for _, rest := range parts {
		for rest != "" {
			at := strings.IndexFunc(rest, func(r rune) bool { return r > '~' && text.Unsafe(r) })
			if at < 0 {
				_, _ = out.WriteString(rest)
				break
			}
			r, size := utf8.DecodeRuneInString(rest[at:])
			_, _ = fmt.Fprintf(out, `%s\u%04x`, rest[:at], r)
			rest = rest[at+size:]
		}
	}
	return out.Flush()
}

// NewDocument builds the JSON report, for a command that adds fields of its own.
func NewDocument(w *chain.Walk) Document {
	d := Document{
		OK: w.Verdict() == nil, URL: w.URL, Verdict: w.Verdict(), Findings: listed(w.Findings()),
		Steps: stepsOf(w), Unreached: listed(NotReached(w)), Hosts: listed(hosts.Predict(w)), Exchanges: []Exchange{},
	}
	_, d.Summary = Headline(w)
	if d.OK {
		d.Unfinished = unfinished(w)
	}
	for _, x := range w.Exchanges {
		r := x.Response
		timing := map[string]float64{"total": MS(r.Timing.Total)}
		for _, phase := range r.Timing.Phases() {
			timing[phase.Name] = MS(phase.Took)
		}
		d.Exchanges = append(d.Exchanges, Exchange{
			ID: x.ID, Step: x.Step, Purpose: x.Purpose, Method: x.Method, URL: x.URL, RPC: x.RPC.Method, Status: r.Status,
			RequestHeaders: pairs(x.Headers), ResponseHeaders: pairs(r.Headers), Normalised: r.Normalised,
			TimingMS: timing, Reused: r.Timing.Reused, Redirect: r.Redirect, Failure: r.Failure,
		})
	}
	return d
}

func stepsOf(w *chain.Walk) (steps []Step) {
	for _, a := range w.Attempts {
		outcome := trace.Skipped
		switch a.Outcome {
		case trace.Passed, trace.Deferred:
			outcome = trace.Passed
		case trace.Failed:
			outcome = trace.Failed
		}
		steps = append(steps, Step{a.Step, outcome, MS(a.Elapsed), MS(a.Person), a.Summary, a.Why, a.Login, a.Superseded})
	}
	for _, step := range w.Steps() {
		if w.Latest(step) == nil {
			steps = append(steps, Step{Step: step, Outcome: trace.Skipped})
		}
	}
	return steps
}

// MS is a duration in milliseconds, to the microsecond.
func MS(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func pairs(fields parse.Fields) [][2]string {
	list := make([][2]string, len(fields))
	for i, f := range fields {
		list[i] = [2]string{f.Name, f.Value}
	}
	return list
}
