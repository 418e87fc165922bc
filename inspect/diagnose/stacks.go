package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Advise puts into a fix the hints for those stacks that the walk has met.
func (e *Evidence) Advise(fix string, hints vendors.Hints) string {
	if len(hints) > 0 {
		hints = hints.For(e.stacks())
	}
	return hints.Into(fix)
}

func (e *Evidence) stacks() (stacks []vendors.Stack) {
	const enough = 200 // A long watch shows nothing new.
	if e.Walk == nil {
		return nil
	}
	for _, x := range e.Walk.Exchanges[:min(enough, len(e.Walk.Exchanges))] {
		stacks = append(stacks, vendors.Recognise(x.URL, &x.Response)...)
	}
	return append(stacks, vendors.Recognise(e.URL, &e.Response)...)
}

// attribute says which layer wrote the refusal that a finding rests on, and hands the fix to that layer's owner.
func attribute(e *Evidence, f *trace.Finding, refusal *chain.Exchange) {
	blamesWhoAnswered := f.Owner == e.ServerAsked() || f.Owner == trace.Proxy
	if !blamesWhoAnswered || refusal.Response.Status < 300 {
		return
	}
	if signer := vendors.Signer(&refusal.Response); signer != "" {
		f.Cause += fmt.Sprintf(" The %d comes from %s itself, not from the application.", refusal.Response.Status, signer)
		if f.Owner != trace.Proxy {
			fix := fmt.Sprintf("Find what makes %s answer this request {hints}.", signer)
			f.Owner, f.Fix = trace.Proxy, vendors.OwnRefusal.For([]vendors.Stack{signer}).Into(fix)+" "+f.Fix
		}
		return
	}
	if e.Cure == nil || e.Cure.Changes[0].Kind == trace.ChangeNothing {
		return
	}
	// The trial went to the same URL, so nothing but the layer that answered explains other marks.
	if trial := e.Walk.Exchange(e.Cure.Trial); trial != nil && marksOf(trial) != "" && marksOf(trial) != marksOf(refusal) {
		f.Owner = trace.Proxy
		f.Cause += " Another layer wrote the refusal: " + contrast(refusal, trial) + "."
	}
}

// OtherMarks says how the deciding reply's marks differ from those of every good reply of its origin. It is empty if they do not.
func (e *Evidence) OtherMarks() string {
	var good *chain.Exchange
	for _, x := range e.Walk.Exchanges {
		if !x.OK() || parse.Origin(x.URL) != parse.Origin(e.URL) {
			continue
		}
		if marksOf(x) == marksOf(e.Exchange) {
			return ""
		}
		good = x
	}
	if good == nil || e.Status < 400 {
		return ""
	}
	return contrast(e.Exchange, good)
}

func contrast(refusal, good *chain.Exchange) string {
	return fmt.Sprintf("it has %s, where good replies have %s", cmp.Or(marksOf(refusal), "no Server header"), cmp.Or(marksOf(good), "no Server header"))
}

// marksOf lists the headers in which software names itself.
func marksOf(x *chain.Exchange) string {
	var marks []string
	for _, name := range []string{"Server", "X-Powered-By"} {
		for _, value := range x.Response.Headers.All(name) {
			marks = append(marks, name+": "+value)
		}
	}
	slices.Sort(marks)
	return strings.Join(marks, " and ")
}
