package tui

import (
	"image"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/tui/detail"
)

// newPages lists the pages in the order of their keys.
func newPages() []page {
	return []page{
		&chainPage{},
		&toolsPage{},
		&callsPage{},
		&timelinePage{},
		&diagramPage{},
		&findingsPage{},
		&accessPage{},
		&logPage{},
		&hostsPage{},
	}
}

// page is a list, whose selected row is the subject of the document beside it.
type page interface {
	outline() outline
	count() int
	row(i, width int) string
	subject(i int) subject

	// A page embeds panes, which has these, and overrides what it does otherwise.
	base() *panes
	keys() keyTable // they win over the workspace's
	tabs() []view
	advice() string
}

// outline is how a page looks just now.
type outline struct {
	name, badge          string
	shortName            string // for a narrow screen
	title, footer, empty string // above the list, below it, and in place of it
	width                listWidth
	ranks                ranks
	showsProgress        bool // so it stays open when work starts

	heading func(width int) string
	sketch  func(width int) []string       // under the words for an empty list
	inset   func(image.Rectangle) []string // under the document, on a large screen
	newest  func() int                     // the row to follow
}

// listWidth is a share of the screen, between two numbers of columns.
type listWidth struct{ percent, least, most int }

// ranks changes the ranks of the workspace's keys.
type ranks map[string]int

// subject is what the keys act on when a row is selected.
type subject struct {
	attempt  *chain.Attempt
	repeats  *chain.Attempt // the attempt before, of the same step
	exchange *chain.Exchange
	tool     *chain.Tool
	step     trace.Step // a step to come, and its position in the plan
	position int
	number   int    // of a notification
	words    string // for a search, in place of the attempt's or the exchange's
}

func (s subject) searchText() string {
	switch a, x := s.attempt, s.exchange; {
	case s.words != "":
		return s.words
	case a != nil:
		return detail.Name(a) + " " + a.Why + " " + a.Summary + " " + orZero(a.Call).Arguments
	case x != nil:
		return x.Step.Title() + " " + report.Gist(x) + " " + orZero(x.Call).Name
	}
	return s.step.Title()
}

func (w *workspace) selected() subject {
	if w.active.count() == 0 {
		return subject{}
	}
	return w.active.subject(w.active.base().at())
}

// selectedAttempt is the attempt that the selected row belongs to, or nil.
func (w *workspace) selectedAttempt() *chain.Attempt {
	s := w.selected()
	if s.exchange != nil {
		return w.Attempt(s.exchange.Attempt)
	}
	return s.attempt
}

// selectedExchange is the selected one, or the main one of the selected attempt, or nil.
func (w *workspace) selectedExchange() *chain.Exchange {
	s := w.selected()
	if s.attempt != nil {
		return detail.Main(detail.Exchanges(w.record, s.attempt))
	}
	return s.exchange
}

// view is one tab of the document about a subject.
type view struct {
	name  string
	write func(*detail.Sheet)
}

func (p *panes) tabs() []view {
	s, a := p.selected(), p.selectedAttempt()
	if a == nil {
		return nil
	}
	var tabs []view
	exchanges, waited := []*chain.Exchange{s.exchange}, time.Duration(0)
	if s.attempt != nil {
		tabs, exchanges, waited = []view{p.summaryTab(a)}, detail.Exchanges(p.record, a), a.Person
	}
	if len(a.Experiments) > 0 {
		tabs = append(tabs, view{"Trials", func(doc *detail.Sheet) { doc.Experiments(a) }})
	}
	return append(tabs,
		view{"Wire", func(doc *detail.Sheet) { doc.Wire(exchanges) }},
		view{"Timing", func(doc *detail.Sheet) { doc.Timing(exchanges, waited) }},
		p.whyTab(a.Step, a))
}

func (p *panes) summaryTab(a *chain.Attempt) view {
	return view{"Summary", func(doc *detail.Sheet) { doc.Summary(a, p.questionPrompt()) }}
}

func (p *panes) whyTab(step trace.Step, a *chain.Attempt) view {
	return view{"Why", func(doc *detail.Sheet) { doc.Why(step, a) }}
}
