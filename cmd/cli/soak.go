package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/ui/text"
)

func (check checkOptions) validateSoak(c flow.Config) error {
	switch {
	case !check.soakGiven:
		return nil
	case check.soak < time.Second:
		return errors.New("--soak takes a duration of a second or more, such as 10m")
	case !check.login && c.Token == "":
		return errors.New("--soak needs --login or --token")
	}
	return nil
}

// longCall is nil unless the user has named a tool for the soak.
func (a *app) longCall(check checkOptions) (*mcp.Request, error) {
	switch {
	case check.soakTool != "" && !check.soakGiven, check.soakArgs != "" && check.soakTool == "":
		return nil, errors.New("--soak-tool needs --soak, and --soak-args needs --soak-tool")
	case check.soakTool == "":
		return nil, nil
	}
	arguments, err := a.readObject("--soak-args", check.soakArgs)
	return new(mcp.ToolCall(check.soakTool, arguments)), err
}

// soak shows its progress on stderr: on a terminal as one line that ticks, and elsewhere as a line for each pause.
// It reports whether the login has come through to the end. The record has what it found.
func (a *app) soak(ctx context.Context, walker *flow.Walker, duration time.Duration, longCall *mcp.Request) bool {
	a.say("Soaking for %v. Ctrl-C gives the report so far.", duration)
	show := func(p flow.SoakProgress) { a.tell(soakLine(p, time.Now())) }
	var ticking sync.WaitGroup
	if isTerminal(a.errOut) {
		show = func(p flow.SoakProgress) {
			ticking.Wait()
			ticking.Go(func() { a.tickUntilRound(ctx, p) })
		}
	}
	err := walker.Soak(ctx, duration, longCall, show)
	ticking.Wait()
	return err == nil && ctx.Err() == nil
}

// tickUntilRound erases its line at the end, since the round may have something to tell.
func (a *app) tickUntilRound(ctx context.Context, p flow.SoakProgress) {
	const erase, lead = "\r" + ansi.EraseLineRight, 50 * time.Millisecond
	ctx, cancel := context.WithDeadline(ctx, p.Next.Add(-lead))
	defer cancel()
	for ctx.Err() == nil {
		_, _ = fmt.Fprint(a.errOut, erase+text.Clip(soakLine(p, time.Now()), width(a.errOut)-1)) // a closed stderr must not end the soak
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
	_, _ = fmt.Fprint(a.errOut, erase)
}

func soakLine(p flow.SoakProgress, now time.Time) string {
	span := func(from, to time.Time) string { return to.Sub(from).Round(time.Second).String() }
	parts := []string{"Soak " + span(p.Start, now) + " of " + span(p.Start, p.End), "next request in " + span(now, p.Next)}
	if p.Expires.After(now) {
		parts = append(parts, "token expires in "+span(now, p.Expires))
	} else if !p.Expires.IsZero() {
		parts = append(parts, "token has expired")
	}
	return strings.Join(append(parts, fmt.Sprintf("refreshes: %d", p.Refreshes)), " · ")
}
