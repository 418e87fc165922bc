package rules

import (
	"slices"
	"strings"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

// halted holds when the flow could not finish the step.
func halted(e *evidence) bool { return e.Halt.Kind != "" }

// haltedOnReply holds when the step halted because no usable reply came.
func haltedOnReply(e *evidence) bool { return e.Halt.Kind == trace.HaltReply }

func haltedBy(kind trace.HaltKind) fact { return func(e *evidence) bool { return e.Halt.Kind == kind } }

func finished(e *evidence) bool { return !halted(e) }

// reportedByFlow is the need of a rule that the engine never finds, because only the flow knows when it applies.
func reportedByFlow(*evidence) bool { return false }

func status(codes ...int) fact {
	return func(e *evidence) bool { return slices.Contains(codes, e.Status) }
}

func is2xx(e *evidence) bool { return e.OK() }
func is4xx(e *evidence) bool { return e.Status/100 == 4 }
func is5xx(e *evidence) bool { return e.Status >= 500 }

func hadToken(e *evidence) bool { return e.Headers.Has("Authorization") }

func callEnded(e *evidence, ending trace.Ending) bool {
	return e.Call != nil && e.Call.Ending == ending
}

func callSucceeded(e *evidence) bool { return callEnded(e, trace.CallOK) }

func says(phrases vendors.Phrases) fact { return func(e *evidence) bool { return phrases.In(e.Said) } }

func mentions(phrases ...string) fact { return func(e *evidence) bool { return e.Says(phrases...) } }

func not(holds fact) fact { return func(e *evidence) bool { return !holds(e) } }

func both(a, b fact) fact { return func(e *evidence) bool { return a(e) && b(e) } }

func either(facts ...fact) fact {
	return func(e *evidence) bool {
		return slices.ContainsFunc(facts, func(holds fact) bool { return holds(e) })
	}
}

// speaksMCP reports whether a request was answered as by an MCP server.
func speaksMCP(x *exchange) bool { return x.Call != nil && x.Call.Unread == nil }

// served reports whether a request got past the server's check of the token.
func served(x *exchange) bool {
	if !x.OK() || !speaksMCP(x) || x.Call.Challenge != nil {
		return false
	}
	return x.Call.Ending == trace.CallOK || !vendors.WantsLogin.In(strings.ToLower(diagnose.Words(x)))
}

// noted is the value of the note of that name, if there is one.
func noted(notes []trace.Note, name string) (value string, ok bool) {
	i := slices.IndexFunc(notes, func(note trace.Note) bool { return note.Name == name })
	if i < 0 {
		return "", false
	}
	return notes[i].Value, true
}

func always(*evidence) bool { return true }
