package trace

import (
	"slices"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
)

// Verbatim is the data of an attempt as the user and the server gave it. Only long credentials of the login are masked.
// It exists where the record's masks have changed that data, and it is never saved or exported.
type Verbatim struct {
	Request  parse.Message
	Call     *Call
	Tools    *Tools
	Withheld bool // the server's data held a credential
}

// verbatimOf takes the data from an attempt that is not masked.
func verbatimOf(secrets *redact.Secrets, a *Attempt) *Verbatim {
	var given Verbatim
	if a.Step == StepTools {
		given.Tools = a.Chain.Tools
	}
	if a.Step == StepCall && a.Call != nil && slices.Contains([]Ending{CallOK, CallIsError, CallRPCError}, a.Call.Ending) {
		call := *a.Call
		call.Arguments = "" // They are shown as the record has them.
		given.Call = &call
	}
	withheld := false
	v := rewritten(given, func(_ place, text string) string {
		masked := secrets.MaskCredentials(text)
		withheld = withheld || masked != text
		return validText(masked)
	})
	v.Withheld = withheld
	if a.Step == StepCall {
		v.Request = rewritten(a.Asked(), func(_ place, text string) string { return secrets.MaskCredentials(text) })
	}
	return &v
}

// Asked is the JSON-RPC request with which a call began, as the user gave it.
func (a *Attempt) Asked() parse.Message {
	if a.Verbatim != nil {
		return a.Verbatim.Request
	}
	for _, x := range a.Exchanges {
		if x.Purpose == ForMCP {
			return x.RPC
		}
	}
	return parse.Message{}
}

// Result is how a call ended, with the data as the server gave it. It is nil if no reply came.
func (a *Attempt) Result() *Call {
	if a.Verbatim != nil && a.Verbatim.Call != nil {
		return a.Verbatim.Call
	}
	return a.Call
}

// Withheld reports whether a credential is masked in the attempt's data.
func (a *Attempt) Withheld() bool { return a != nil && a.Verbatim != nil && a.Verbatim.Withheld }

// ListedTools is the tool list as the server gave it, or nil.
func (w *Walk) ListedTools() *Tools {
	for _, a := range slices.Backward(w.Attempts) {
		if a.Step == StepTools && a.Chain.Tools == w.Tools && a.Verbatim != nil {
			return a.Verbatim.Tools
		}
	}
	return w.Tools
}
