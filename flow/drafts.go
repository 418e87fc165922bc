package flow

import (
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// drafts holds back the record of a call that has Keep, and of any new session on its way, until the call has ended.
type drafts struct {
	record *chain.Recorder
	open   *chain.Recorder
}

func (d *drafts) recorderFor(t task) *chain.Recorder {
	isCall := t.request.Keep != nil
	switch {
	case d.open == nil && isCall:
		d.open = d.record.Draft()
	case d.open != nil && !isCall && !t.reopens:
		d.open.Keep()
		d.open = nil
	}
	if d.open != nil {
		return d.open
	}
	return d.record
}

// close decides on the open draft when the walk goes no further. The exchange is the call's, or nil.
func (d *drafts) close(t task, conclusion chain.Conclusion, call *chain.Exchange) {
	if d.open == nil {
		return
	}
	answered := t.request.Keep != nil && conclusion.Outcome != trace.Deferred
	if answered && !t.request.Keep(call) {
		d.open.Discard()
	} else {
		d.open.Keep()
	}
	d.open = nil
}
