package cli

import (
	"context"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

// hasPerson reports whether somebody can be asked.
func (a *app) hasPerson() bool { return isTerminal(a.in) && isTerminal(a.errOut) }

// offerPage shows the page that a server wants visited. Only a person's yes has it opened, and no flag does.
func (r *run) offerPage(ctx context.Context, question trace.Question) (string, error) {
	url := r.log.Secrets.MaskCredentials(question.URL)
	r.say("The server asks you to open a page at %s: %s", parse.URL(url).Host, r.log.Secrets.Mask(question.Prompt))
	r.tell("", text.Line(url), "")
	caution := report.Caution(url)
	if caution != "" {
		r.say("%s", caution)
	}
	switch {
	case r.forms == trace.AnswerDecline, r.forms == trace.AnswerCancel:
		return r.forms, nil
	case r.forms == trace.AnswerAccept:
		// A server that asks again has not seen the visit, and nobody is here to make it.
		_, isRepeat := r.accepted.LoadOrStore(parse.Address(url), true)
		if !isRepeat || r.hasPerson() {
			return trace.AnswerAccept, nil
		}
		return "", &trace.Halt{Kind: trace.HaltVisit, Detail: "The server asks for the same page again, so it has not seen a visit."}
	case r.hasPerson():
		if r.confirm(ctx, "Open it in the browser?") {
			return trace.AnswerYes, nil
		}
		return trace.AnswerDecline, ctx.Err()
	}
	return "", &trace.Halt{Kind: trace.HaltVisit}
}

// awaitVisit waits for the person to finish on a page. A script that has accepted one goes on at once.
func (r *run) awaitVisit(ctx context.Context, question trace.Question) (string, error) {
	if !r.hasPerson() {
		return trace.AnswerYes, nil
	}
	r.say("%s Press Enter to go on.", question.Prompt)
	_, err := r.readLine(ctx)
	return trace.AnswerYes, err
}
