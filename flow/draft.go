package flow

import "mcpwalk/inspect/chain"

// recorderFor holds back a call that has Keep, and any new session on its way, until the call has ended.
func (w *Walker) recorderFor(t task) *chain.Recorder {
	switch {
	case w.draft != nil && t.request.Keep == nil && t.why != whyNewSession:
		w.draft.Keep()
		w.draft = nil
	case w.draft == nil && t.request.Keep != nil:
		w.draft = w.record.Draft()
	}
	if w.draft != nil {
		return w.draft
	}
	return w.record
}

func (w *Walker) settleDraft(t task, deferred, stopped bool) {
	isCall := t.request.Keep != nil
	switch goesOn := !stopped && len(w.plan) > 0; {
	case w.draft == nil, goesOn:
		return
	case isCall && !deferred && !t.request.Keep(w.last):
		w.draft.Discard()
	default:
		w.draft.Keep()
	}
	w.draft = nil
}
