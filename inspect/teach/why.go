package teach

import (
	"cmp"
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

type Lesson struct {
	Title    string
	Source   string // the sections of the specifications that govern the step
	Sections []Section
}

// Section is a paragraph to be wrapped, then lines to be shown as they are.
type Section struct {
	Heading string
	Text    string
	Figure  []string
}

// lesson is the five parts that every Lesson has, and any that are its own.
type lesson struct {
	title, source                    string
	asked, why, learned, next, wrong Section
	extra                            []Section
}

// say is a section that Why has yet to give its heading.
func say(text string, figure ...string) Section { return Section{Text: text, Figure: figure} }

func (s Section) headed(heading string) Section { return Section{heading, s.Text, s.Figure} }

// Why explains a step with the values of a walk and of one attempt at the step.
// Either may be nil; values from example.com stand in for what is not known.
// An unknown step gives the zero Lesson.
func Why(step trace.Step, w *chain.Walk, a *chain.Attempt) Lesson {
	write := writerOf(step)
	if write == nil {
		return Lesson{}
	}
	s := newScene(w, a)
	l := write(s)
	sections := []Section{l.asked.headed("What is asked"), l.why.headed("Why")}
	if a == nil {
		sections = append(sections, l.learned.headed("What the client learns, for example"))
	} else {
		sections = append(sections, learnedIn(a, l.learned).headed("What the client learned"))
		l.next, l.wrong = nextAfter(a, l.next), wrongIn(a, l.wrong)
	}
	return Lesson{l.title, l.source, slices.Concat(
		sections, l.extra, []Section{l.next.headed("What it does next"), l.wrong.headed("What goes wrong here")},
	)}
}

func writerOf(step trace.Step) func(scene) lesson {
	return map[trace.Step]func(scene) lesson{
		trace.StepConnect:          scene.connect,
		trace.StepChallenge:        scene.challenge,
		trace.StepResourceMetadata: scene.resourceMetadata,
		trace.StepServerMetadata:   scene.serverMetadata,
		trace.StepRegister:         scene.register,
		trace.StepAuthorize:        scene.authorize,
		trace.StepExchange:         scene.exchange,
		trace.StepToken:            scene.token,
		trace.StepRefresh:          scene.refresh,
		trace.StepSession:          scene.session,
		trace.StepTools:            scene.tools,
		trace.StepCall:             scene.call,
		trace.StepProbe:            scene.probe,
		trace.StepAudit:            scene.audit,
		trace.StepReplicas:         scene.replicas,
		trace.StepRefusals:         scene.refusals,
		trace.StepSoak:             scene.soak,
		trace.StepAction:           scene.action,
		trace.StepRevoke:           scene.revoke,
		trace.StepDisconnect:       scene.disconnect,
	}[step]
}

// learnedIn keeps a lesson from claiming what the attempt did not get.
func learnedIn(a *chain.Attempt, learned Section) Section {
	switch {
	case a.Outcome == trace.Skipped && a.Summary != "":
		return say("Nothing new: the step was skipped (" + clip(a.Summary, maxValue) + ").")
	case learned.Text != "":
		return learned
	case a.Outcome == trace.Running:
		return say("Nothing yet: the step is under way.")
	case a.Outcome == trace.Failed:
		return say("Nothing that it can use: the step failed.")
	}
	return say("Nothing new.")
}

func nextAfter(a *chain.Attempt, next Section) Section {
	switch a.Outcome {
	case trace.Failed:
		next.Text = "This attempt failed. When the step passes: " + next.Text
	case trace.Deferred:
		next = say("The server turned the request down in a way that has a remedy: a login, more scopes, a new token or a new session. " +
			"The client applies it, then sends the request again.")
	}
	return next
}

func wrongIn(a *chain.Attempt, wrong Section) Section {
	if i := slices.IndexFunc(a.Findings, trace.Finding.Stops); i >= 0 {
		wrong.Text = "In this walk: " + a.Findings[i].Cause + " In general: " + wrong.Text
	}
	return wrong
}

// scene holds the values that a lesson speaks of.
type scene struct {
	endpoint    string
	chain.State                // for what is asked: no part is nil, as examples fill the gaps
	got         chain.State    // for what was learned: only what the attempt left, or only examples
	attempt     *chain.Attempt // never nil
	ran         bool
}

func newScene(w *chain.Walk, a *chain.Attempt) scene {
	sample := example()
	s := scene{endpoint: exampleEndpoint, got: sample.State, attempt: sample}
	if w != nil {
		s.endpoint, s.State = cmp.Or(w.URL, exampleEndpoint), w.State
	}
	if a != nil {
		s.State, s.got, s.attempt, s.ran = a.State, a.State, a, true
	}
	known, filler := s.State, sample.State
	s.State = chain.State{
		Challenge: cmp.Or(known.Challenge, filler.Challenge), Resource: cmp.Or(known.Resource, filler.Resource),
		Issuer: cmp.Or(known.Issuer, filler.Issuer), Server: cmp.Or(known.Server, filler.Server),
		Client: cmp.Or(known.Client, filler.Client), Authorization: cmp.Or(known.Authorization, filler.Authorization),
		Callback: cmp.Or(known.Callback, filler.Callback), Token: cmp.Or(known.Token, filler.Token),
		Session: cmp.Or(known.Session, filler.Session), Tools: cmp.Or(known.Tools, filler.Tools),
	}
	if known.Challenge == nil && (a != nil || known.Resource != nil) {
		s.Challenge = &chain.Challenge{} // the walk got this far without a 401, so no pointer may stand in
	}
	return s
}

// madeHere reports whether an exchange was made in this attempt, so that an older value does not pass for a new one.
func (s scene) madeHere(exchange int) bool {
	return !s.ran || slices.ContainsFunc(s.attempt.Exchanges, func(x *chain.Exchange) bool { return x.ID == exchange })
}
