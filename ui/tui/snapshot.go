package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/teach"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/tui/detail"
)

type record = chain.Walk

// snapshot is the log folded up to a cursor, with what takes too long to derive between two frames.
// A live walk has two. While one is drawn the other catches up, so no reply, however large, holds up a key.
type snapshot struct {
	*record
	cursor    int
	concealed bool         // diagnoses are left out, for a learner to make them
	sieve     *chain.Sieve // picks the client that is shown; nil unless this is a live recording

	survey  access.Survey // the latest
	surveys int           // how many the log has
	heldAt  time.Time     // of the event that the log held back, such as a watch's unchanged call

	mail        trace.Mail
	mailAt      time.Time
	catalogue   *catalogue
	recentCalls []recentCall

	steps       []subject
	foldedSteps []subject // without the old attempts
	calls       []*chain.Attempt
	timeline    []*chain.Exchange
	arrows      []teach.Arrow
	findings    []trace.Finding
	verdict     *trace.Finding // or nil
	hosts       []hosts.Prediction
	hostsTitle  string
}

// recentCall is a call of the walk's own login, with what it asked.
type recentCall struct {
	attempt *chain.Attempt
	request Request
}

func newSnapshot(concealed bool) *snapshot {
	return &snapshot{record: &record{}, concealed: concealed, catalogue: &catalogue{title: "0 tools"}}
}

// latestCalls is bounded, since the Tools page searches it for every frame.
func latestCalls(calls []*chain.Attempt) (recent []recentCall) {
	const most = 50
	for _, a := range calls[max(0, len(calls)-most):] {
		if a.Login == "" {
			recent = append(recent, recentCall{a, requestOf(a)})
		}
	}
	return recent
}

func (s *snapshot) apply(events []trace.Event, held trace.Event) {
	for _, e := range events {
		if s.sieve != nil && !s.sieve.Keeps(e) {
			continue
		}
		s.Apply(e)
		s.survey.Apply(e)
		s.surveys += when(e.Survey != nil, 1)
	}
	s.survey.Apply(held)
	s.cursor, s.heldAt = s.cursor+len(events), held.At
	if len(events) == 0 {
		return
	}
	s.endInterruptions()
	if s.concealed {
		s.conceal()
	}
	s.Tools = s.ListedTools()
	s.calls = slices.DeleteFunc(slices.Clone(s.Attempts), func(a *chain.Attempt) bool { return a.Step != trace.StepCall })
	s.steps, s.arrows = stepRows(s), slices.DeleteFunc(teach.Sequence(s.record), s.isUpkeep)
	s.foldedSteps, s.recentCalls = foldOld(s.steps), latestCalls(s.calls)
	s.updateCatalogue()
	s.timeline = report.WithoutTrials(s.record, s.Exchanges)
	s.findings, s.verdict = s.Findings(), s.Verdict()
	s.hosts = hosts.Predict(s.record)
	s.hostsTitle = hostsTitle(s.record, s.hosts)
}

// isUpkeep reports whether an arrow would only crowd the diagram. The Timeline has its exchange.
func (s *snapshot) isUpkeep(arrow teach.Arrow) bool {
	return orZero(s.Attempt(arrow.Attempt)).Step == trace.StepUpkeep
}

// endInterruptions has what the person gave up blame nobody. Only a login that was left makes the walk unfinished.
func (s *snapshot) endInterruptions() {
	for _, a := range s.AsRecord().Attempts {
		if a.Interrupted {
			a.Outcome = either(a.Step != trace.StepCall && a.State.Token == nil, trace.Failed, trace.Skipped)
		}
	}
}

// conceal takes the diagnoses out of what is displayed. The kind of a failure would name its rule.
func (s *snapshot) conceal() {
	for _, a := range s.Attempts {
		a.Findings, a.Experiments = nil, nil
	}
	for _, x := range s.Exchanges {
		if failure := x.Response.Failure; failure != nil && failure.Kind != trace.FailCancelled {
			x.Response.Failure = &trace.Failure{Kind: "failed", Detail: failure.Detail}
		}
	}
}

// last is the newest attempt that is neither a side probe nor upkeep, or nil.
func (s *snapshot) last() *chain.Attempt {
	for _, a := range slices.Backward(s.Attempts) {
		if a.Step != trace.StepProbe && !detail.IsUpkeep(a.Began) {
			return a
		}
	}
	return nil
}

// failure is the attempt that has stopped the walk, or nil. A stopped walk previews nothing.
func (s *snapshot) failure() *chain.Attempt {
	a := s.last()
	if a == nil || a.Login != "" || len(s.Plan.Preview) > 0 {
		return nil
	}
	return when(a.Outcome == trace.Failed || a.Interrupted, a)
}

func (s *snapshot) tools() []chain.Tool { return orZero(s.Tools).List }

func (s *snapshot) countFindings(severity trace.Severity) (count int) {
	for _, f := range s.findings {
		count += when(f.Severity == severity, 1)
	}
	return count
}

// newFeed ends the folding that is under way, whose snapshots are then never shown.
func (w *workspace) newFeed() (feed context.Context) {
	w.stopFeed()
	feed, w.stopFeed = context.WithCancel(w.open)
	return feed
}

// readLog follows the log from its beginning.
func (w *workspace) readLog(concealed bool) {
	w.catchUp(w.newFeed(), newSnapshot(concealed), newSnapshot(concealed))
}

// leastMailPause lies between two frames for notifications, so that a flood of them leaves time for keys.
const leastMailPause = 50 * time.Millisecond

// catchUp folds the log into the spare snapshot. Once that is ahead of the one shown, they change places.
func (w *workspace) catchUp(feed context.Context, spare, shown *snapshot) {
	w.command(func() tea.Msg {
		for feed.Err() == nil {
			events, held, grown := w.Log.Live(spare.cursor)
			mail, delivered := w.inbox.Read()
			hasEvents := spare.cursor+len(events) > shown.cursor || held.At.After(shown.heldAt)
			mailIsDue := time.Until(shown.mailAt.Add(leastMailPause))
			if hasEvents || mail.Count > shown.mail.Count && mailIsDue <= 0 {
				spare.apply(events, held)
				spare.mail, spare.mailAt = mail, time.Now()
				return continuation(func() {
					w.display(feed, spare)
					w.catchUp(feed, shown, spare)
				})
			}
			var due <-chan time.Time
			if mail.Count > shown.mail.Count {
				delivered, due = nil, time.After(mailIsDue)
			}
			select {
			case <-delivered:
			case <-due:
			case <-grown:
			case <-feed.Done():
			}
		}
		return nil
	})
}

func (w *workspace) display(feed context.Context, newer *snapshot) {
	if feed.Err() != nil {
		return
	}
	asked := w.Question
	w.snapshot = newer
	w.follow()
	if w.Question != asked && !w.isReplay() {
		ask(w)
	}
	w.endJobOnceShown()
	w.refreshLists()
}
