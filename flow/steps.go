package flow

import (
	"context"
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// step says how a stage of the walk is done, and what must come before it. Only perform is required.
type step struct {
	needs trace.Step // the step whose result this one works from
	// done reports whether the step's result is at hand, so that a later step need not wait for another.
	done func() bool
	// omitted reports whether this login goes without the step.
	omitted func() bool
	// retryFrom is where the retry of a failure starts, because a fix on the server often shows there.
	retryFrom trace.Step

	preview func(task) []trace.Note
	perform func(context.Context, *attempt) chain.Conclusion
	// accept takes over what the step has shown, once the rules have let it pass.
	accept func()
}

type steps map[trace.Step]step

func (w *Walker) declareSteps() steps {
	talk, find, identity, tokens := w.conversation, discovery{w.link}, w.identity, w.tokens
	return steps{
		trace.StepConnect: {
			done:    talk.hasSession,
			preview: talk.previewConnect, perform: talk.connect, accept: w.seekChallengeLater,
		},
		trace.StepChallenge: {
			done:    find.knowsWhereToLook,
			preview: talk.previewChallenge, perform: talk.challenge,
		},
		trace.StepResourceMetadata: {
			needs: trace.StepChallenge, retryFrom: trace.StepChallenge, done: find.hasResource,
			preview: find.previewResource, perform: find.resource, accept: w.dropNeedlessLogin,
		},
		trace.StepServerMetadata: {
			needs: trace.StepResourceMetadata, retryFrom: trace.StepResourceMetadata, done: find.hasServer,
			preview: find.previewServer, perform: find.server, accept: tokens.acceptServer,
		},
		trace.StepRegister: {
			needs: trace.StepServerMetadata, retryFrom: trace.StepServerMetadata, done: identity.fits, omitted: tokens.areGiven,
			preview: identity.preview, perform: identity.register,
		},
		trace.StepAuthorize: {
			needs: trace.StepRegister, retryFrom: trace.StepChallenge, omitted: tokens.needNoPerson,
			preview: w.browser.preview, perform: w.browser.authorize,
		},
		trace.StepExchange: {
			needs: trace.StepAuthorize, retryFrom: trace.StepRegister, omitted: tokens.needNoExchange,
			preview: tokens.assertions.previewExchange, perform: tokens.assertions.exchange,
		},
		trace.StepToken: {
			needs: trace.StepExchange, retryFrom: trace.StepRegister,
			preview: tokens.previewGrant, perform: tokens.redeem, accept: tokens.acceptLogin,
		},
		trace.StepSession: {
			needs: trace.StepConnect, done: talk.hasSession,
			preview: talk.previewSession, perform: talk.openSession, accept: w.rememberEra,
		},
		trace.StepTools:   {needs: trace.StepSession, preview: talk.previewTools, perform: talk.listTools},
		trace.StepCall:    {needs: trace.StepSession, preview: talk.previewCall, perform: talk.call},
		trace.StepRefresh: {preview: tokens.previewRefresh, perform: tokens.refresh, accept: tokens.keep},
		trace.StepRevoke:  {perform: tokens.revoke},
	}
}

// chainTo lists a step after all that it needs, directly or not.
func (s steps) chainTo(last trace.Step) (names []trace.Step) {
	for name := last; name != ""; name = s[name].needs {
		names = slices.Insert(names, 0, name)
	}
	return names
}

// route plans the steps from first to last. It starts earlier if something that they need is not done.
func (s steps) route(first, last trace.Step, why string) []task {
	for _, name := range s.chainTo(first) {
		done := s[name].done != nil && s[name].done()
		if !done && !s.omits(name) {
			return s.between(name, last, why)
		}
	}
	return s.between(first, last, why)
}

// between plans the steps from first to last, and no other.
func (s steps) between(first, last trace.Step, why string) (tasks []task) {
	names := s.chainTo(last)
	for _, name := range names[slices.Index(names, first):] {
		if !s.omits(name) {
			tasks = append(tasks, task{step: name, why: why})
		}
	}
	return tasks
}

func (s steps) omits(name trace.Step) bool { return s[name].omitted != nil && s[name].omitted() }

// login plans a login from a step on.
func (s steps) login(first trace.Step, why string) []task {
	return s.route(first, trace.StepToken, why)
}

func (s steps) isLogin(name trace.Step) bool {
	return slices.Contains(s.chainTo(trace.StepToken), name)
}

// withPrerequisites plans a task after what it still needs.
func (s steps) withPrerequisites(t task) []task {
	route := s.route(t.step, t.step, "")
	return append(route[:len(route)-1], t)
}
