package flow

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/trace"
)

const (
	firstIdleSpan = time.Second
	expiryMargin  = 2 * time.Second // exp counts whole seconds, from a moment after the request was sent
)

// SoakProgress is where a soak stands as it begins to wait.
type SoakProgress struct {
	Start, End, Next  time.Time // Next is that of the coming round
	Expires           time.Time // zero if the token does not say
	Rounds, Refreshes int
}

// Soak stays with a login for a while, to see what time does to it. Each pause is twice the one
// before, so a day takes about twenty rounds and the record stays small. It ends early at an error.
// The long call may be nil. It is made once, beside the rounds.
func (w *Walker) Soak(ctx context.Context, duration time.Duration, longCall *mcp.Request, waiting func(SoakProgress)) error {
	now := time.Now()
	s := &soak{Walker: w, lane: w.wire.NewLane(), progress: SoakProgress{Start: now, End: now.Add(duration)}, lastRequest: now}
	defer s.lane.Close()
	if known := w.State(); known.Session == nil || overSSE(known) {
		return w.aside(trace.StepSoak, func(a *attempt) chain.Conclusion {
			a.Note(chain.SoakUnseen, "The soak was not run: it needs a server that speaks Streamable HTTP.", "--soak")
			return chain.Skipped("not run")
		})
	}
	held := w.hold(ctx, longCall, duration)
	err := s.run(ctx, waiting)
	return errors.Join(err, w.aside(trace.StepSoak, func(a *attempt) chain.Conclusion {
		ofHeld := held.end(a)
		return chain.Passed(s.sumUp(a, err != nil) + " · " + ofHeld)
	}))
}

type soak struct {
	*Walker
	lane     *wire.Lane
	progress SoakProgress

	lastRequest time.Time
	longestIdle time.Duration
	sawExpiry   bool
	stale       *trace.Token // has expired, and has not been refused yet
	over        bool         // the token has ended as it should, and there is no way to another
	noRenewal   error        // why no further grant can be made
}

func (s *soak) run(ctx context.Context, waiting func(SoakProgress)) error {
	for idle := firstIdleSpan; !s.over && time.Now().Before(s.progress.End); idle *= 2 {
		s.plan(idle)
		waiting(s.progress)
		if !wire.Sleep(ctx, time.Until(s.progress.Next)) {
			return nil
		}
		if err := s.round(ctx); err != nil {
			return err
		}
	}
	return nil
}

// plan sets the next round after the idle span, or sooner to meet the first expiry or the end.
func (s *soak) plan(idle time.Duration) {
	p := &s.progress
	moments := []time.Time{time.Now().Add(idle), p.End}
	if token := s.State().Token; token != nil {
		p.Expires = token.Expires
	}
	if !s.sawExpiry && !p.Expires.IsZero() {
		moments = append(moments, p.Expires.Add(expiryMargin))
	}
	p.Next = slices.MinFunc(moments, time.Time.Compare)
	if p.Next.Sub(p.Expires).Abs() < expiryMargin { // Any answer to the token would be right just then.
		p.Next = p.Expires.Add(expiryMargin)
	}
}

// round does what a client would after a pause, and first tries a token that has expired.
func (s *soak) round(ctx context.Context) error {
	idle := time.Since(s.lastRequest)
	s.longestIdle = max(s.longestIdle, idle)
	s.progress.Rounds++
	moment := fmt.Sprintf("%v into the soak, after %v without a request", time.Since(s.progress.Start).Round(time.Second), idle.Round(time.Second))
	var call *chain.Exchange
	err := s.aside(trace.StepSoak, func(a *attempt) chain.Conclusion {
		a.Note(chain.SoakMoment, moment, "--soak")
		call = s.visit(ctx, a)
		if ctx.Err() != nil {
			return chain.Skipped("interrupted")
		}
		return chain.Passed(moment)
	})
	s.lastRequest = time.Now()
	if err == nil && call != nil && call.LostSession() && ctx.Err() == nil {
		s.agenda.replace(newSession)
		return s.Run(ctx)
	}
	return err
}

// visit returns the call that it has made with a current token, or nil if there is no such token.
func (s *soak) visit(ctx context.Context, a *attempt) *chain.Exchange {
	token := a.State().Token
	expired := token != nil && token.Expired()
	if expired && !s.sawExpiry {
		s.sawExpiry, s.stale = true, token
	}
	if s.stale != nil {
		s.tryStale(ctx, a)
	}
	if expired && !s.renew(ctx, a) {
		s.over = s.stale == nil && !s.mayRenew()
		return nil
	}
	call := s.send(ctx, a, a.State(), trace.SoakCall)
	expiredUnannounced := token != nil && token.Expires.IsZero() && call.Response.Status == http.StatusUnauthorized
	if !expiredUnannounced {
		return call
	}
	s.sawExpiry = true
	if !s.renew(ctx, a) {
		s.over = !s.mayRenew()
		return nil
	}
	return s.send(ctx, a, a.State(), trace.SoakCall)
}

func (s *soak) tryStale(ctx context.Context, a *attempt) {
	known := a.State()
	known.Token = s.stale
	s.noteExpiry(a)
	x := s.send(ctx, a, known, trace.SoakExpired)
	inconclusive := x.Response.Status == 0 || x.Throttled() || rules.LetIn(x) || x.LostSession()
	if !inconclusive {
		s.stale = nil
	}
}

func (s *soak) noteExpiry(a *attempt) {
	a.Note(chain.SoakExpiry, s.stale.Expires.Format(time.RFC3339Nano), "the token")
}

// send tries once more on a new connection if the old one has died in silence.
func (s *soak) send(ctx context.Context, a *attempt, known chain.State, purpose trace.Purpose) *chain.Exchange {
	request := s.mcp.Build(known, gatedRequest(known)).For(purpose).Via(s.lane)
	x := a.Do(ctx, request)
	if x.Response.Status == 0 && x.Response.Timing.Reused && ctx.Err() == nil {
		s.lane.Close()
		return a.Do(ctx, request)
	}
	return x
}

func (s *soak) mayRenew() bool {
	needsNoPerson := s.tokens.canRefresh() || !s.config.Grant.NeedsBrowser()
	return s.config.Disposable && s.tokens.given == "" && needsNoPerson && s.noRenewal == nil
}

// renew reports whether it has got a new token.
func (s *soak) renew(ctx context.Context, a *attempt) bool {
	if !s.mayRenew() {
		return false
	}
	before := a.State().Token
	s.wire.CloseIdleConnections() // A grant cannot be sent again if its connection turns out to be dead.
	request, err := s.tokens.renewal(ctx, a)
	if err != nil {
		s.noRenewal = err
		return false
	}
	a.Do(ctx, request)
	if a.State().Token == before {
		return false
	}
	s.progress.Refreshes++
	return true
}

func (s *soak) sumUp(a *attempt, failed bool) string {
	lasted := time.Since(s.progress.Start).Round(time.Second)
	if s.stale != nil && !failed { // Otherwise no time was left to see a leeway end.
		s.noteExpiry(a)
	}
	token := a.State().Token
	switch {
	case failed, token == nil:
	case s.noRenewal != nil:
		a.Note(chain.SoakUnseen, "The token had expired, and could not be renewed. "+haltedBy(s.noRenewal).Halt.Detail, "--soak")
	case s.sawExpiry && !s.over:
	case s.over:
		a.Note(chain.SoakUnseen, fmt.Sprintf("The soak ended after %v, when the token had expired and there was no way to renew it.", lasted), "--soak")
	case token.Expires.IsZero():
		a.Note(chain.SoakUnseen, fmt.Sprintf("The token does not say when it expires, and was not refused in %v, so expiry was not seen.", lasted), "--soak")
	default:
		needed := token.Expires.Add(time.Minute).Sub(s.progress.Start).Round(time.Minute)
		a.Note(chain.SoakUnseen, fmt.Sprintf("%v was too short to see the token expire. That takes --soak %v.", lasted, needed), "--soak")
	}
	const summary = "stayed %v · rounds: %d · refreshes: %d · longest pause: %v"
	return fmt.Sprintf(summary, lasted, s.progress.Rounds, s.progress.Refreshes, s.longestIdle.Round(time.Second))
}
