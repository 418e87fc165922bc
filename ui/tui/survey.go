package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui/pane"
)

const (
	ownLogin  = "this login"
	maxLogins = 4 // columns that the narrowest screen holds
)

// selectedCall is a call of the selected tool, or the selected call of one. Without either, it names no tool.
func (c *caller) selectedCall() Request {
	if tool := c.selected().tool; tool != nil {
		return toolCall(tool.Name, "")
	}
	if a := c.selectedAttempt(); a != nil && a.Step == trace.StepCall && a.Last(trace.ForMCP) != nil {
		return requestOf(a)
	}
	return Request{}
}

func (c *caller) startSurvey(title string, planned trace.Survey, work func(context.Context) error) {
	c.start(title, work)
	c.surveyed = true
	pageOf[*accessPage](c.workspace).await(title, planned)
}

func (c *caller) composeWatch() {
	const shortest = 100 * time.Millisecond
	r := c.selectedCall()
	every := field("interval", "1s", "The time between two calls, such as 500ms or 10s.")
	every.Offered = true
	d := c.openDialog("Watch "+r.Tool, "watch")
	d.Intro = prose("Repeats the call and reports each change of outcome. Mark the moment of revoking, and read how long access lasted.")
	arguments := c.argumentForm(d, r, []*pane.Field{every})
	d.submit = func() error {
		interval, err := time.ParseDuration(strings.TrimSpace(every.Value()))
		if err != nil || interval < shortest {
			return fmt.Errorf("the interval is a duration of at least %s, such as 1s", shortest)
		}
		r.Params, err = arguments.object()
		if err != nil {
			return err
		}
		title := fmt.Sprintf("Watching %s %s every %s", r.Tool, r.Params, interval)
		c.guard("Keep calling ", r, func() {
			c.startSurvey(title, trace.Survey{Kind: trace.WatchSurvey}, func(ctx context.Context) error { return c.Walker.Watch(ctx, r, interval) })
		})
		return nil
	}
}

func (c *caller) composeGrid() {
	r := c.selectedCall()
	tool, _ := c.Tools.Find(r.Tool)
	key := required(field("argument", access.Key(tool), "The argument that takes each id."))
	ids := required(field("ids", typed(member(r.Params, key.Value())), "Separated by commas, or a JSON array."))
	rest := field("other arguments", without(r.Params, key.Value()), "A JSON object, the same for every call.")
	guests := field("other logins", "", "Each logs in first and gets a column: NAME or NAME=SCOPES, separated by commas.")
	guests.Placeholder = "none"
	c.openDialog("Access grid for "+r.Tool, "call", ids, key, rest, guests).submit = func() error {
		list, err := access.IDs(ids.Value())
		if err := cmp.Or(err, checkObject(rest.Name, rest.Value())); err != nil {
			return err
		}
		logins, scopes := readLogins(guests.Value())
		if len(list) == 0 || len(logins) > maxLogins {
			return errors.New("a grid takes at least one id, and at most three other logins")
		}
		grid := trace.Survey{Kind: trace.GridSurvey, Name: r.Tool, Key: strings.TrimSpace(key.Value()), IDs: list, Logins: logins}
		r.Params = cmp.Or(rest.Value(), "{}")
		c.guard("For each id, call ", r, func() {
			c.startSurvey("Access grid for "+r.Tool, grid, func(ctx context.Context) error { return c.Walker.Grid(ctx, grid, scopes, r.Params) })
		})
		return nil
	}
}

// readLogins lists a grid's columns: the walk's own login, and then the guests with their scopes.
func readLogins(guests string) (logins []string, scopes map[string][]string) {
	logins, scopes = []string{ownLogin}, map[string][]string{}
	for guest := range strings.SplitSeq(guests, ",") {
		name, asked, _ := strings.Cut(guest, "=")
		name = strings.TrimSpace(name)
		if name != "" && !slices.Contains(logins, name) {
			logins, scopes[name] = append(logins, name), strings.Fields(asked)
		}
	}
	return logins, scopes
}
