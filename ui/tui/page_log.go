package tui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
)

// logPage has the server's log messages from a level up, and its other notifications.
type logPage struct {
	panes
	level int // in trace.LogLevels

	shown      []*trace.Notification // kept until the inbox or the level changes
	shownCount int
	shownLevel int
}

func (p *logPage) levelName() string { return trace.LogLevels[p.level] }

// lines keeps the cursor on the newest line if it was there, and else on its own line while older ones are dropped.
func (p *logPage) lines() []*trace.Notification {
	if p.shownCount == p.mail.Count && p.shownLevel == p.level {
		return p.shown
	}
	stayOn := p.mail.Count
	if at := max(0, p.list.At); at < len(p.shown)-1 || p.inDetail && at < len(p.shown) {
		stayOn = p.shown[at].Number
	}
	p.shownCount, p.shownLevel, p.shown = p.mail.Count, p.level, p.shown[:0]
	for i := range p.mail.Items {
		if n := &p.mail.Items[i]; !slices.Contains(trace.LogLevels[:p.level], n.Level) {
			p.shown = append(p.shown, n)
		}
	}
	at, _ := slices.BinarySearchFunc(p.shown, stayOn, func(n *trace.Notification, number int) int { return cmp.Compare(n.Number, number) })
	p.list.Top += at - p.list.At
	p.list.At = at
	return p.shown
}

func (p *logPage) outline() outline {
	dropped := p.mail.Count - len(p.mail.Items)
	return outline{
		name: "Log", title: "From the server", width: listWidth{60, 78, 110}, showsProgress: true,
		footer: p.levelName() + " and above" + when(dropped > 0, fmt.Sprintf(" · %d older dropped", dropped)),
		empty:  "No log message or notification so far. mcpwalk listens once every planned step has run.",
		ranks:  ranks{"/": 0, "s": 3},
	}
}

func (p *logPage) count() int              { return len(p.lines()) }
func (p *logPage) row(i, width int) string { return detail.NotificationRow(*p.lines()[i], width) }

func (p *logPage) subject(i int) subject {
	n := p.lines()[i]
	return subject{words: n.Text, number: n.Number}
}

func (p *logPage) tabs() []view {
	if p.count() == 0 {
		return nil
	}
	n := *p.lines()[p.at()]
	return []view{{"Summary", func(doc *detail.Sheet) { doc.Notification(n) }}}
}

func (p *logPage) keys() keyTable {
	isHighest := p.level == len(trace.LogLevels)-1
	return append(p.panes.keys(),
		binding{keys: "+ =", label: "more levels", help: "Show one log level more", off: when(p.level == 0, "Every level is shown."), do: func() { p.setLevel(p.level - 1) }},
		binding{keys: "-", label: "fewer levels", help: "Show one log level less", off: when(isHighest, "That is the highest level."), do: func() { p.setLevel(p.level + 1) }})
}

func (p *logPage) setLevel(level int) {
	p.level = level
	if !p.isReplay() {
		p.keepUp(time.Time{}, func() {})
	}
}

func (p *logPage) advice() string {
	return when(p.at() < p.lastRow(), text.Count(p.lastRow()-p.at(), "newer line")+". Press G to follow them.")
}
