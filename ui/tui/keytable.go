package tui

import (
	"cmp"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/trace"
)

// walkTable is the key table of a session, in the order of the key bar.
func (m *model) walkTable() []group {
	groups := []group{{"Walk", m.walkKeys()}}
	if m.replay != nil {
		groups = []group{{"Replay", m.replayKeys()}}
	}
	groups = append(groups, group{"Look", m.lookKeys()})
	if m.Demo != nil {
		groups = append(groups, group{"Demo", m.demoKeys()})
	}
	groups = append(groups, group{"Send", m.sendKeys()})
	return append(groups, group{"Move", m.moveKeys()}, group{"Share", m.shareKeys()})
}

// occupied says why the Walker cannot be given work, if it cannot.
func (m *model) occupied() string {
	switch {
	case m.replay != nil:
		return "This is a saved walk: nothing is sent."
	case m.job != nil:
		return "Something is under way. Esc cancels it."
	case m.tour != nil:
		return "The tour is driving. Esc leaves it."
	case m.concealed:
		return "Press d for the diagnosis first."
	}
	return ""
}

// enterKey is the one obvious thing to do next.
func (m *model) enterKey() binding {
	b := binding{keys: "enter", label: "next", help: "Run the next step; on the Tools page, call the tool", off: m.occupied(), do: command(m.step)}
	tool := m.selected().tool
	switch planned := len(m.Plan.Steps) > 0; {
	case m.awaitsBrowser() && m.Demo != nil:
		b.label, b.off, b.do = "approve", "", command(func() tea.Cmd { return m.answer(trace.AnswerApprove) })
	case m.awaitsBrowser():
		b.label, b.off, b.do = "show URL, paste callback", "", change(m.askCallback)
	case m.tour != nil && m.job == nil:
		b.off, b.do = "", command(m.nextStop)
	case m.concealed && m.job == nil:
		b.label, b.off, b.do = "", "", command(m.diagnose)
	case m.page != chainPage && tool == nil && pageAt(m.page).count(m) > 0:
		b.label, b.off, b.do = when(!m.inDetail, "open"), "", change(func() { m.inDetail = true })
	case tool != nil:
		b.label, b.do = "call", command(func() tea.Cmd { return m.composeCall(*tool) })
	case !planned && len(m.tools()) > 0:
		b.label, b.do = "tools", change(func() { m.showPage(toolsPage) })
	case m.failure() != nil:
		b.off = cmp.Or(b.off, m.stopped())
	case !planned:
		b.off = cmp.Or(b.off, "No step is left. Press m to send any method.")
	case m.Plan.Why == "step-up" && m.last().Outcome == trace.Deferred:
		b.label = "step up"
	}
	return b
}

func (m *model) walkKeys() []binding {
	failed, onChain := m.failure() != nil, m.page == chainPage || m.page == callsPage
	stopped := ""
	if failed {
		stopped = m.stopped()
	}
	back := binding{keys: "esc", help: "Cancel what is under way, or go back", do: command(m.back)}
	switch {
	case m.job != nil && !m.inDetail:
		back.label, back.do = "cancel", change(m.job.cancel)
	case m.inDetail || m.query != "" || m.page == toolsPage && m.filter.query != "":
		back.label = "back"
	case m.tour != nil && m.page == chainPage:
		back.label = "leave tour"
	case m.practice != nil && m.page == chainPage:
		back.label = "faults"
	}
	keys := []binding{m.enterKey()}
	if m.concealed {
		keys = append(keys, binding{keys: "d", label: "diagnosis", help: "Reveal the diagnosis", do: command(m.diagnose)})
	}
	if m.watching() {
		keys = append(keys, binding{keys: "x", label: "mark", help: "Mark the moment of revoking", do: change(m.mark)})
	}
	if m.Faulty {
		keys = append(keys, binding{keys: "f", label: when(failed || m.Verdict() != nil, "fix server"), help: "Repair the demo's fault", off: m.occupied(), do: command(m.repair)})
	}
	return append(keys,
		binding{
			keys: "a", label: when((m.page != toolsPage || m.Tools == nil) && m.page != findingsPage, "run all"), help: "Run every planned step", do: command(m.runAll),
			off: cmp.Or(m.occupied(), stopped, when(len(m.Plan.Steps) == 0 && !m.faultHidden(), "No step is planned.")),
		},
		binding{
			keys: "C", label: when(onChain && len(m.Plan.Steps) == 0 && len(m.calls) == 0, "check"), do: command(m.check),
			help: "Check it all: the steps, a read-only call, a refresh and the side probes", off: cmp.Or(m.occupied(), stopped),
		},
		binding{keys: "r", label: when(failed || m.page != toolsPage && m.page != accessPage, "retry"), help: "Run the selected step or call again", off: m.cannotRetry(), do: command(m.retry)},
		binding{keys: "i", label: "ignore", help: "Go on in spite of the rule that stopped the walk", off: m.cannotIgnore(), do: command(m.ignore)},
		binding{
			keys: "u", label: when(failed && (m.failure().Step == trace.StepConnect || m.likelyURL() != ""), "change URL"), rank: rankIf(m.Faulty, 1),
			help: "Change the URL, or go back to the start screen", off: m.occupied(), do: change(m.changeURL),
		},
		back,
	)
}

func (m *model) lookKeys() []binding {
	canFold := m.inDetail && m.doc.CanFold()
	return []binding{
		{keys: "space", label: "fold", help: "Fold or unfold JSON", off: when(!canFold, "Move the cursor into JSON first."), do: change(m.doc.Fold)},
		{keys: "n", label: "next match", help: "Go to the next match", off: when(m.query == "", "Search with / first."), do: change(func() { m.find(1) })},
		{keys: "N", help: "Go to the match before", off: when(m.query == "", "Search with / first."), do: change(func() { m.find(-1) })},
		{keys: "tab ]", label: when(!m.layout().detail.Empty() && len(m.tabs()) > 1, "view"), help: "Next view: Summary, Wire, Timing, Why, Diff", do: change(func() { m.nextTab(1) })},
		{keys: "shift+tab [", help: "The view before", do: change(func() { m.nextTab(-1) })},
		{keys: "right l", label: when(!m.inDetail && m.page == chainPage, "inspect"), rank: 3, help: "Go into the view, where each field explains itself", do: change(func() { m.sideways(1) })},
		{keys: "left h", help: "Go back to the list", do: change(func() { m.sideways(-1) })},
		{keys: "/", label: when(m.filtering(), "filter") + when(m.inDetail || m.page == timelinePage, "search"), rank: rankIf(m.inDetail, 1), help: "Search the pane, or filter the tools", do: change(m.startSearch)},
		{keys: "z", label: when(m.inDetail && !m.zoomed && !m.layout().list.Empty(), "zoom"), rank: 2, help: "Give the view the whole width", do: change(func() { m.zoomed, m.inDetail = !m.zoomed, true })},
		{keys: "v", help: "Reveal or mask the secrets", off: when(m.replay != nil, "A saved walk holds no secrets."), do: change(func() { m.revealed = !m.revealed })},
	}
}

func (m *model) demoKeys() []binding {
	touring, offered := when(m.tour != nil, m.occupied()), len(m.calls) > 0 && !m.inDetail && (m.page == chainPage || m.page == accessPage)
	return []binding{
		{keys: "o", label: when(offered, "owner"), rank: rankIf(m.page == chainPage, 1), help: "Act as the owner: projects, notes, revoking", off: touring, do: change(m.showOwner)},
		{keys: "c", label: when(offered, design(!m.TokenOnly)), rank: rankIf(m.page == chainPage, 3), help: "Switch between the per-call and token-only checks", off: touring, do: command(m.switchDesign)},
	}
}

func (m *model) sendKeys() []binding {
	busy := m.occupied()
	noCall := cmp.Or(busy, when(m.selectedCall().Tool == "", "Select a tool or a call first."))
	noToken := cmp.Or(busy, when(m.Token == nil, "There is no token."))
	return []binding{
		{keys: "e", label: when(m.page != toolsPage, "edit"), rank: rankIf(m.failure() != nil || m.page != chainPage && m.page != callsPage, 1), help: "Edit the selected step's request, and send it", off: m.cannotEdit(), do: change(m.edit)},
		{keys: "T", help: "Send the selected request again without the token", off: m.cannotDropToken(), do: command(m.withoutToken)},
		{keys: "m", label: when(m.page == toolsPage, "method"), help: "Send any other method, such as resources/list", off: busy, do: change(func() { m.composeMethod(Request{}, nil) })},
		{keys: "w", label: when(m.page != chainPage, "watch"), rank: rankIf(m.page != toolsPage, 1), help: "Watch the selected call: repeat it, and time a revocation", off: noCall, do: change(m.composeWatch)},
		{keys: "A", label: when(m.page != chainPage, "grid"), rank: rankIf(m.page != toolsPage, 1), help: "Access grid: call the selected tool with many ids and logins", off: noCall, do: change(m.composeGrid)},
		{keys: "p", label: when(m.page == findingsPage, "probe"), help: "Run the side probes", off: cmp.Or(busy, when(m.last() == nil, "Connect first.")), do: command(m.probe)},
		{keys: "R", help: "Refresh the token", off: cmp.Or(noToken, when(m.Token != nil && m.Token.Refresh == "", "There is no refresh token.")), do: command(m.refresh)},
		{keys: "X", help: "Revoke the token", off: noToken, do: change(m.revoke)},
		{keys: "L", help: "Log in anew, with other scopes", off: cmp.Or(busy, when(m.last() == nil, "Connect first.")), do: change(m.relogin)},
	}
}

func (m *model) cursorKeys(label string) []binding {
	return []binding{
		{keys: "down j", label: label, help: "Down", do: change(func() { m.move(1) })},
		{keys: "up k", help: "Up", do: change(func() { m.move(-1) })},
		{keys: "pgdown ctrl+d", help: "Half a screen down", do: change(func() { m.turn(1) })},
		{keys: "pgup ctrl+u", help: "Half a screen up", do: change(func() { m.turn(-1) })},
		{keys: "home g", help: "To the start", do: change(func() { m.jump(false) })},
		{keys: "end G", help: "To the end", do: change(func() { m.jump(true) })},
	}
}

func (m *model) moveKeys() []binding {
	hidden := when(m.layout().detail.Empty(), "No view is open.")
	pages := binding{help: "Go to a page", do: func(key string) tea.Cmd { m.showPage(int(key[0] - '1')); return nil }}
	for i := range pageCount {
		pages.keys += strconv.Itoa(i+1) + " "
	}
	return slices.Concat([]binding{pages}, m.cursorKeys(""), []binding{
		{keys: "J", help: "Scroll the view down, from the list too", off: hidden, do: change(func() { m.doc.Scroll(wheelRows) })},
		{keys: "K", help: "Scroll the view up", off: hidden, do: change(func() { m.doc.Scroll(-wheelRows) })},
	})
}

func (m *model) shareKeys() []binding {
	copying := binding{
		keys: "y", label: "copy curl", rank: rankIf(m.failure() != nil || m.inDetail, 1), help: "Copy the selected request as curl, with its secrets as variables",
		off: when(m.selectedExchange() == nil, "No request is selected."), do: command(m.copyCurl),
	}
	if m.awaitsBrowser() {
		copying.label, copying.off, copying.do = "copy URL", "", command(m.copyLoginURL)
	}
	return []binding{
		copying,
		{
			keys: "Y", label: "copy value", help: "Copy the value under the cursor, as it is shown", do: command(m.copyValue),
			off: when(!m.inDetail || m.doc.Selected().Text == "", "Move the cursor onto a value first."),
		},
		{keys: "s", label: "save", rank: rankIf(m.Verdict() == nil, 2), help: "Save the walk, with its secrets masked", off: when(m.replay != nil, "This walk is a file already."), do: change(m.save)},
		{keys: "?", label: "help", help: "Show these keys", do: change(m.showHelp)},
		{keys: "q", label: "quit", help: "Quit", do: command(func() tea.Cmd { return tea.Quit })},
	}
}
