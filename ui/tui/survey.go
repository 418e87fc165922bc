package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui/pane"
)

const ownLogin = "this login"

// survey is what the Access page shows: the latest watch or grid.
type survey struct {
	title        string
	watch        *access.Watch
	grid         *access.Survey
	rows         []watchRow
	outcomeWidth int
	column       int
	job          *job
}

func (m *model) watching() bool {
	return m.survey.watch != nil && m.job != nil && m.job == m.survey.job
}

func (m *model) mark() {
	if m.watching() {
		m.Walker.Mark()
	}
}

// selectedCall is a call of the selected tool, or the selected call of one. Without either, it names no tool.
func (m *model) selectedCall() Request {
	if tool := m.selected().tool; tool != nil {
		return Request{Method: toolsCall, Tool: tool.Name}
	}
	if a := m.selectedAttempt(); a != nil && a.Step == trace.StepCall && a.Last(trace.ForMCP) != nil {
		return m.requestOf(a)
	}
	return Request{}
}

// startSurvey runs work whose results reach the Access page through the log.
func (m *model) startSurvey(title string, opening trace.Survey, work func(ctx context.Context, w Walker) error) tea.Cmd {
	log, open, seen := &m.Log.Log, m.ctx, &access.Survey{}
	more := seen.Follow(log, nil)
	seen.Apply(trace.Event{Survey: &opening})
	next := survey{title: title, grid: seen}
	if opening.Kind == trace.WatchSurvey {
		next = survey{title: title, watch: &seen.Watch}
	}
	working := m.start(title, work)
	next.job, m.following, m.surveyed = m.job, true, true
	m.survey, m.lists[accessPage] = next, pane.List{}
	m.showPage(accessPage)
	var listen tea.Cmd
	listen = func() tea.Msg {
		select {
		case <-more:
		case <-open.Done():
			return nil
		}
		return then(func(m *model) tea.Cmd {
			if m.session == nil || m.survey.job != next.job || seen.Concluded {
				return nil
			}
			more = seen.Follow(log, nil)
			if m.survey.watch != nil {
				m.survey.listWatch()
			}
			m.follow()
			return listen
		})
	}
	return tea.Batch(working, listen)
}

func (m *model) composeWatch() {
	const shortest = 100 * time.Millisecond
	r := m.selectedCall()
	every := field("interval", "1s", "The time between two calls, such as 500ms or 10s.")
	d := &dialog{title: "Watch " + r.Tool, verb: "watch"}
	d.Intro = prose("Repeats the call and reports each change of outcome. Mark the moment of revoking, and read how long access lasted.")
	arguments := m.argumentForm(d, r, []*pane.Field{every})
	every.Offered = true
	d.submit = func() (tea.Cmd, error) {
		interval, err := time.ParseDuration(strings.TrimSpace(every.Value()))
		if err != nil || interval < shortest {
			return nil, fmt.Errorf("the interval is a duration of at least %s, such as 1s", shortest)
		}
		if r.Params, err = arguments.object(); err != nil {
			return nil, err
		}
		return m.guard("Keep calling ", r, func() tea.Cmd {
			title := fmt.Sprintf("Watching %s %s every %s", r.Tool, r.Params, interval)
			return m.startSurvey(title, trace.Survey{Kind: trace.WatchSurvey}, func(ctx context.Context, w Walker) error {
				w.Watch(ctx, r, interval)
				return nil
			})
		}), nil
	}
	m.dialog = d
}

func (m *model) composeGrid() {
	r := m.selectedCall()
	tool, _ := m.Tools.Find(r.Tool)
	key := required(field("argument", access.Key(tool), "The argument that takes each id."))
	ids := required(field("ids", typed(gjson.Get(r.Params, gjson.Escape(key.Value()))), "Separated by commas, or a JSON array."))
	rest := field("other arguments", without(r.Params, key.Value()), "A JSON object, the same for every call.")
	guests := field("other logins", "", "Each logs in first and gets a column: NAME or NAME=SCOPES, separated by commas.")
	guests.Placeholder = "none"
	m.dialog = &dialog{title: "Access grid for " + r.Tool, verb: "call", Form: pane.Form{Fields: []*pane.Field{ids, key, rest, guests}}}
	m.dialog.submit = func() (tea.Cmd, error) {
		list, err := access.IDs(ids.Value())
		if err = cmp.Or(err, checkObject(rest.Name, rest.Value())); err != nil {
			return nil, err
		}
		grid, scopes := trace.Survey{Kind: trace.GridSurvey, Name: r.Tool, Key: strings.TrimSpace(key.Value()), IDs: list, Logins: []string{ownLogin}}, [][]string{nil}
		for guest := range strings.SplitSeq(guests.Value(), ",") {
			name, asked, _ := strings.Cut(guest, "=")
			if name = strings.TrimSpace(name); name != "" && !slices.Contains(grid.Logins, name) {
				grid.Logins, scopes = append(grid.Logins, name), append(scopes, strings.Fields(asked))
			}
		}
		if len(list) == 0 || len(grid.Logins) > maxLogins {
			return nil, errors.New("a grid takes at least one id, and at most three other logins")
		}
		r.Params = cmp.Or(rest.Value(), "{}")
		return m.guard("For each id, call ", r, func() tea.Cmd { return m.runGrid(grid, scopes, r.Params) }), nil
	}
}

func (m *model) runGrid(grid trace.Survey, scopes [][]string, arguments string) tea.Cmd {
	return m.startSurvey("Access grid for "+grid.Name, grid, func(ctx context.Context, w Walker) error {
		for i, name := range grid.Logins[1:] {
			if err := w.Join(ctx, name, scopes[i+1]); errors.Is(err, ErrStopped) {
				return fmt.Errorf("the login %q failed: the Chain page says why", name)
			} else if err != nil {
				return err
			}
		}
		return w.Grid(ctx, grid, arguments)
	})
}
