package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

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

// JSON writes the report as one object.
func JSON(out io.Writer, w *trace.Walk) error { return WriteJSON(out, NewDocument(w)) }

// WriteJSON writes an indented value. What a terminal would act on is written as \u escapes.
func WriteJSON(out io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for rest := encoded.Bytes(); ; {
		at := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && text.Unsafe(r) })
		if at < 0 {
			_, err := out.Write(rest)
			return err
		}
		r, size := utf8.DecodeRune(rest[at:])
		if _, err := fmt.Fprintf(out, `%s\u%04x`, rest[:at], r); err != nil {
			return err
		}
		rest = rest[at+size:]
	}
}

// NewDocument builds the JSON report, for a command that adds fields of its own.
func NewDocument(w *trace.Walk) Document {
	d := Document{
		URL: w.URL, Verdict: w.Verdict(), Findings: append([]trace.Finding{}, w.Findings()...),
		Steps: stepsOf(w), Hosts: append([]hosts.Prediction{}, hosts.Predict(w)...), Exchanges: []Exchange{},
	}
	_, d.Summary = Headline(w)
	if d.OK = d.Verdict == nil; d.OK {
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

func stepsOf(w *trace.Walk) (steps []Step) {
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
	for _, step := range trace.ChainSteps {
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
