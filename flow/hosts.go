package flow

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"mcpwalk/flow/visit"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// farAway is the time of a token request from which the hosts' logins are made beside the walk, and not after it.
const farAway = 80 * time.Millisecond

// hostTour runs the hosts' profiles during a check. It has connections and a record of its own, so that the walk's rules never see it.
type hostTour struct {
	*link
	tour   *visit.Tour
	fork   *chain.Recorder
	client *wire.Client

	ctx     context.Context
	cancel  func()
	scouted chan struct{}
	beside  sync.WaitGroup
	began   bool        // the logins are under way beside the walk
	listed  func()      // lets them go on, now that the walk has its tools
	later   visit.Scene // what they go on with
}

func (w *Walker) startTour(ctx context.Context, profiles []*hosts.Profile) *hostTour {
	h := &hostTour{link: w.link, fork: w.record.Fork(), client: wire.NewClient(w.wire.Config), scouted: make(chan struct{}), listed: func() {}}
	h.ctx, h.cancel = context.WithCancel(ctx)
	h.tour = visit.New(h.client.Leg(h.fork.Begin(trace.Began{Step: trace.StepHosts}), trace.Edit{}), profiles, w.registrations)
	seen := h.scene().Seen
	go func() {
		defer close(h.scouted)
		h.tour.Scout(h.ctx, seen)
	}()
	return h
}

// TryHosts runs the hosts' profiles after a walk that holds, and is not made as one of them.
// It does so once, since they use up most of the registrations that a walk may make.
func (w *Walker) TryHosts(ctx context.Context) {
	var tried, holds bool
	w.record.Read(func(walk *chain.Walk) {
		tried = slices.ContainsFunc(walk.Attempts, func(a *chain.Attempt) bool { return a.Visits != nil })
		holds = walk.Verdict() == nil
	})
	if holds && !tried && w.config.As == nil && ctx.Err() == nil {
		w.startTour(ctx, hosts.All()).finish()
	}
}

func (w *Walker) endTour(ctx context.Context) {
	w.AwaitRoom(ctx)
	w.tour.finish()
	w.tour = nil
}

// scene lets the hosts do what the walk itself has been allowed to, and no more.
func (h *hostTour) scene() (scene visit.Scene) {
	var registered bool
	h.record.Read(func(walk *chain.Walk) {
		scene.Seen, registered = hosts.Observe(walk), walk.Latest(trace.StepRegister) != nil
	})
	known := scene.Seen.State
	if registered && known.Server != nil && h.config.Grant.NeedsBrowser() && h.config.Token == "" {
		trusted := parse.Origin(known.Server.Text("registration_endpoint"))
		scene.MayRegister = func(endpoint string) bool { return parse.Origin(endpoint) == trusted }
		scene.MayRedeem = h.config.Mode == Follow
	}
	overSSE := known.Session != nil && known.Session.OverSSE
	scene.MayConverse = h.config.Goal == Whole && !overSSE
	if known.Tools != nil {
		scene.Call = parse.Pairs("name", wire.Encode(readOnlyCall(known).Tool()), "arguments", "{}")
	}
	return scene
}

// advance hears of each step that the walk has passed. A nil tour does nothing.
func (h *hostTour) advance(step trace.Step) {
	switch {
	case h == nil || h.config.Mode != Follow:
	case step == trace.StepTools:
		h.listed()
	case step == trace.StepToken && !h.began:
		h.beginBeside()
	}
}

// hush holds the hosts back until the walk is over. A nil tour does nothing.
func (h *hostTour) hush() {
	if h != nil {
		h.tour.Hush()
	}
}

func (h *hostTour) beginBeside() {
	scene := h.scene()
	granted := scene.Seen.Replies[string(trace.ForToken)]
	if granted == nil || granted.Response.Timing.Total < farAway || len(scene.Seen.Errors) > 0 {
		return
	}
	ready := make(chan struct{})
	h.began, h.listed = true, sync.OnceFunc(func() {
		h.later = h.scene()
		close(ready)
	})
	h.beside.Go(func() {
		<-h.scouted
		h.tour.Beside(h.ctx, scene, func() visit.Scene {
			<-ready
			return h.later
		})
	})
}

// finish makes the visits, and records them as one attempt.
func (h *hostTour) finish() {
	defer h.client.CloseIdleConnections()
	defer h.cancel()
	scene := h.scene()
	if !scene.Seen.Answered() || scene.Seen.Reports(rules.CheckIncomplete) {
		h.cancel() // No host would get further, and each would wait as long.
	}
	a := h.begin(h.record, task{step: trace.StepHosts})
	h.listed()
	<-h.scouted
	h.beside.Wait()
	if !h.config.Attended { // A person may yet log in again.
		h.registrations.releaseReserve()
	}
	visits := h.tour.Visit(h.ctx, scene)
	h.tour.Wait()
	a.TakeTrial(h.fork)
	if h.ctx.Err() != nil {
		_ = h.end(a, chain.Skipped("not tried")) // The hosts never decide the path.
		return
	}
	for _, v := range visits {
		a.Append(trace.Event{Visit: &v})
	}
	for _, f := range hostFindings(scene.Seen, visits) {
		f.Ignored = h.ignores(f.Rule)
		if h.config.Recorded != nil {
			f.Severity = trace.Error
		}
		a.Append(trace.Event{Finding: &f})
	}
	summary := fmt.Sprintf("%d profiles", len(visits))
	if h.config.Recorded != nil {
		summary = fmt.Sprintf("as recorded: %s; %s", visits[0].Result, visits[0].Why)
	}
	_ = h.end(a, chain.Passed(summary))
}

// visitors lists the profiles that a check runs beside its own walk.
func (c Config) visitors() []*hosts.Profile {
	if c.Recorded != nil {
		return []*hosts.Profile{c.Recorded}
	}
	return hosts.All()
}

// hostFindings has a warning for each cause that stops hosts where the walk passes, unless the walk has reported it.
func hostFindings(seen *hosts.Seen, visits []trace.Visit) (findings []trace.Finding) {
	var causes []string
	stopped := map[string][]trace.Visit{}
	for _, v := range visits {
		if v.Result != trace.Fails || !seen.Passes(v.Stop.Step) || seen.Reports(v.Stop.Rule) {
			continue
		}
		if !slices.Contains(causes, v.Stop.Cause) {
			causes = append(causes, v.Stop.Cause)
		}
		stopped[v.Stop.Cause] = append(stopped[v.Stop.Cause], v)
	}
	for _, cause := range causes {
		findings = append(findings, rules.StopsHosts(stopped[cause]))
	}
	return findings
}
