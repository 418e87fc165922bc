package tui

import (
	"cmp"
	"slices"
	"strconv"

	"mcpwalk/inspect/trace"
)

// allKeys is the key table of a workspace, in the order of the key bar.
func (w *workspace) allKeys() keyTable {
	p, guide := w.active.base(), w.guide()
	table := slices.Concat(w.walkKeys(), p.lookKeys(), demoKeys(w), w.sendKeys(), w.pageKeys(), p.moveKeys(), shareKeys(p))
	ranks := w.active.outline().ranks
	for i, b := range table {
		if rank, ranked := ranks[b.keys]; ranked {
			table[i].rank = rank
		}
	}
	cancel := when(w.job != nil && !p.inDetail, binding{keys: "esc", label: "cancel", do: w.cancelJob})
	// Of those that bind one key, the last wins.
	return table.with(guide.fallback).with(w.active.keys()...).with(guide.keys...).with(p.backKey(), cancel).with(browserKeys(w)...)
}

// nextKey has Enter do the one obvious thing.
func (w *workspace) nextKey() binding {
	b := binding{keys: "enter", label: "next", help: "Run the next step; on the Tools page, call the tool", off: w.occupied(), do: w.step}
	switch planned := len(w.Plan.Steps) > 0; {
	case !planned && len(w.catalogue.offers) > 0:
		b.label, b.do = "tools", func() { show[*toolsPage](w) }
	case !planned || w.failure() != nil:
		b.off = cmp.Or(b.off, w.howToResume(), "No step is left. Press m to send any method.")
	case w.Plan.Why == "step-up" && w.last().Outcome == trace.Deferred:
		b.label = "step up"
	}
	return b
}

func (w *workspace) walkKeys() keyTable {
	busy, failed, planned := w.occupied(), w.failure() != nil, len(w.Plan.Steps) > 0
	halted := cmp.Or(busy, w.howToResume())
	wrongURL := failed && (w.failure().Step == trace.StepConnect || w.likelyURL() != "")
	return keyTable{
		{help: "Walk"},
		w.nextKey(),
		when(w.watching(), binding{keys: "x", label: "mark", help: "Mark the moment of revoking", do: w.mark}),
		when(w.Faulty, binding{keys: "f", label: when(failed || w.verdict != nil, "fix server"), help: "Repair the demo's fault", off: busy, do: func() { repair(w) }}),
		{keys: "a", label: "run all", help: "Run every planned step", off: cmp.Or(halted, when(!planned && !w.faultHidden(), "No step is planned.")), do: w.runAll},
		{
			keys: "C", label: when(!planned && len(w.calls) == 0, "check"), rank: hidden, help: "Check it all: the steps, a read-only call, a refresh, the side probes and the hosts",
			off: halted, do: func() { w.check("Checking a call, a refresh, the side probes and the hosts") },
		},
		{keys: "r", label: "retry", help: "Run the selected step or call again", off: w.cannotRetry(), do: func() { w.repeat(w.retried(), trace.Edit{}) }},
		{
			keys: ".", label: when(w.Session != nil && len(w.calls) > 0 && !w.Faulty, "reconnect"), rank: when(!failed, 1), off: cmp.Or(busy, when(w.last() == nil, "Connect first.")),
			help: "After a restart: a new session, a login if one is needed, and the last call again", do: w.reconnect,
		},
		{keys: "i", label: "ignore", help: "Go on in spite of the rule that stopped the walk", off: w.cannotIgnore(), do: w.ignore},
		{keys: "u", label: when(wrongURL, "change URL"), rank: when(w.Faulty, 1), help: "Change the URL, or go back to the start screen", off: busy, do: w.changeURL},
		{keys: "esc", help: "Cancel what is under way, or go back", do: func() {}},
	}
}

func (w *workspace) sendKeys() keyTable {
	busy, c := w.occupied(), w.caller
	noCall := cmp.Or(busy, when(c.selectedCall().Tool == "", "Select a tool or a call first."))
	noToken := cmp.Or(busy, when(w.Token == nil, "There is no token."))
	unconnected := cmp.Or(busy, when(w.last() == nil, "Connect first."))
	return keyTable{
		{help: "Send"},
		{keys: "e", label: "edit", rank: 1, help: "Edit the selected step's request, and send it", off: cannotEdit(w), do: func() { editSelected(w) }},
		{keys: "T", help: "Send the selected request again without the token", off: w.cannotDropToken(), do: func() { w.repeat(w.retried(), trace.Edit{NoToken: true}) }},
		{keys: "m", label: "method", rank: hidden, help: "Send any other method, such as resources/list", off: busy, do: func() { c.composeMethod(Request{}, nil) }},
		{keys: "w", label: "watch", rank: 1, help: "Watch the selected call: repeat it, and time a revocation", off: noCall, do: c.composeWatch},
		{keys: "A", label: "grid", rank: 1, help: "Access grid: call the selected tool with many ids and logins", off: noCall, do: c.composeGrid},
		{keys: "p", label: "probe", rank: hidden, help: "Run the side probes", off: unconnected, do: w.probe},
		{keys: "R", help: "Refresh the token", off: cmp.Or(noToken, when(orZero(w.Token).Refresh == "", "There is no refresh token.")), do: func() { w.do(trace.StepRefresh) }},
		{keys: "X", help: "Revoke the token", off: noToken, do: w.revoke},
		{keys: "L", help: "Log in anew, with other scopes", off: unconnected, do: w.relogin},
	}
}

func (w *workspace) pageKeys() keyTable {
	keys := keyTable{{help: "Move"}}
	for i, p := range w.pages {
		keys = append(keys, binding{keys: strconv.Itoa(i + 1), help: "Go to the " + p.outline().name + " page", do: p.base().show})
	}
	return keys
}
