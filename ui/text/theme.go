package text

import (
	"image/color"

	"charm.land/lipgloss/v2"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Styles are the roles that text plays.
type Styles struct {
	Title, Faint, Accent, Selected lipgloss.Style
	Good, Warn, Bad                lipgloss.Style
	Key, String, Literal           lipgloss.Style // of JSON; Key also suits header names
	StepUp, Login, Protocol        lipgloss.Style // with Good, Warn and Bad, the six endings of a call
}

// Theme uses only the terminal's own 16 colours, and neither black nor white.
var Theme = Styles{
	Title:    lipgloss.NewStyle().Bold(true),
	Faint:    lipgloss.NewStyle().Faint(true),
	Accent:   coloured(lipgloss.Cyan),
	Selected: lipgloss.NewStyle().Reverse(true),
	Good:     coloured(lipgloss.Green),
	Warn:     coloured(lipgloss.Yellow),
	Bad:      coloured(lipgloss.Red),
	Key:      coloured(lipgloss.Cyan),
	String:   coloured(lipgloss.Green),
	Literal:  coloured(lipgloss.Magenta),
	StepUp:   coloured(lipgloss.Magenta),
	Login:    coloured(lipgloss.Cyan),
	Protocol: coloured(lipgloss.BrightBlue),
}

func coloured(c color.Color) lipgloss.Style { return lipgloss.NewStyle().Foreground(c) }

// OnLight replaces green, yellow and cyan, which many palettes leave too pale for a light background.
func (s Styles) OnLight() Styles {
	const green, amber, teal = lipgloss.ANSIColor(28), lipgloss.ANSIColor(130), lipgloss.ANSIColor(30)
	s.Accent, s.Key, s.Login = coloured(lipgloss.Blue), coloured(lipgloss.Blue), coloured(teal)
	s.Good, s.String, s.Warn = coloured(green), coloured(green), coloured(amber)
	return s
}

// Mark is how a state looks. Its symbol is one cell wide.
type Mark struct {
	Symbol string
	Word   string
	Style  lipgloss.Style
}

func (m Mark) Icon() string { return m.Style.Render(m.Symbol) }

func (m Mark) Label() string { return m.Style.Render(m.Symbol + " " + m.Word) }

func Outcome(outcome trace.Outcome) Mark {
	switch outcome {
	case trace.Running:
		return Mark{"…", "running", Theme.Accent}
	case trace.Passed:
		return Mark{"✓", "passed", Theme.Good}
	case trace.Failed:
		return Mark{"✗", "failed", Theme.Bad}
	case trace.Deferred:
		return Mark{"↻", "to be repeated", Theme.Warn}
	}
	return Mark{"–", "skipped", Theme.Faint}
}

// Effect words what a tool may do. It has no symbol.
func Effect(tool chain.Tool) Mark {
	switch {
	case tool.ReadOnly:
		return Mark{Word: "read-only", Style: Theme.Faint}
	case tool.Destructive:
		return Mark{Word: "destructive", Style: Theme.Bad}
	case tool.HasHint:
		return Mark{Word: "writes", Style: Theme.Warn}
	}
	return Mark{Word: "unstated", Style: Theme.Faint}
}

func Prediction(result trace.Prospect) Mark {
	switch result {
	case trace.Works:
		return Outcome(trace.Passed)
	case trace.Fails:
		return Outcome(trace.Failed)
	}
	return Mark{Symbol: "?", Style: Theme.Faint}
}

func Severity(severity trace.Severity) Mark {
	switch severity {
	case trace.Error:
		return Mark{"✗", "error", Theme.Bad}
	case trace.Warning:
		return Mark{"!", "warning", Theme.Warn}
	}
	return Mark{"i", "note", Theme.Accent}
}

// Ending marks how a call ended. The six differ in symbol, wording and colour.
func Ending(ending trace.Ending) Mark {
	switch ending {
	case trace.CallOK:
		return Mark{"✓", "ok", Theme.Good}
	case trace.CallIsError:
		return Mark{"⊘", "isError", Theme.Warn}
	case trace.CallNeedsScope:
		return Mark{"▲", "403 insufficient_scope", Theme.StepUp}
	case trace.CallUnauthorized:
		return Mark{"◆", "401 unauthorized", Theme.Login}
	case trace.CallRPCError:
		return Mark{"≠", "JSON-RPC error", Theme.Protocol}
	}
	return Mark{"✗", "request failed", Theme.Bad}
}

// Coverage marks whether a token is enough for a tool, with the symbol of the ending to expect.
func Coverage(coverage chain.Coverage) Mark {
	mark := Mark{Symbol: "·", Style: Theme.Faint}
	switch coverage {
	case chain.Covered, chain.Open:
		mark = Ending(trace.CallOK)
	case chain.Uncovered:
		mark = Ending(trace.CallNeedsScope)
	case chain.NeedsLogin:
		mark = Ending(trace.CallUnauthorized)
	}
	mark.Word = string(coverage)
	return mark
}

func Redirect(redirect *trace.Redirect) Mark {
	switch {
	case redirect.Followed:
		return Mark{"↪", "followed", Theme.Faint}
	case redirect.Reason == trace.AtCallback:
		return Mark{"↪", "arrived", Theme.Faint}
	case redirect.Foreign:
		return Mark{"↪", "redirected", Theme.Bad}
	}
	return Mark{"↛", "refused", Theme.Bad}
}
