package flow

import (
	"context"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/trace"
)

// person puts a server's questions to whoever runs the walk.
type person struct{ *link }

func (p person) FillIn(ctx context.Context, leg *wire.Leg, question trace.Question) (string, error) {
	return p.ask(ctx, leg, question)
}

// Visit opens the page only on a yes. Before that, not even its host is looked up (MCP Elicitation, Safe URL Handling).
func (p person) Visit(ctx context.Context, leg *wire.Leg, message, url string) (string, error) {
	if !leg.Attempt().IsUsersCall() {
		return "", &trace.Halt{Kind: trace.HaltVisit}
	}
	answer, err := p.ask(ctx, leg, trace.Question{Kind: trace.AskVisit, Prompt: message, URL: url})
	switch {
	case err != nil:
		return "", err
	case answer == trace.AnswerYes:
		return trace.AnswerAccept, p.open(ctx, leg, url)
	case answer == trace.AnswerAccept, answer == trace.AnswerDecline:
		return answer, nil
	}
	return trace.AnswerCancel, nil
}

func (p person) open(ctx context.Context, leg *wire.Leg, url string) error {
	err := leg.Admit(ctx, url)
	if err != nil {
		return &trace.Halt{Kind: trace.HaltPrivate, Detail: err.Error()}
	}
	err = p.config.OpenBrowser(url)
	if err == nil {
		return nil
	}
	const advice = "Open the page yourself; mcpwalk could not open a browser"
	return p.awaitYes(ctx, leg, trace.Question{Kind: trace.AskVisited, Prompt: advice + " (" + err.Error() + ").", URL: url})
}

func (p person) AwaitVisit(ctx context.Context, leg *wire.Leg) error {
	return p.awaitYes(ctx, leg, trace.Question{Kind: trace.AskVisited, Prompt: "Finish on the page. mcpwalk then sends the request again."})
}

func (p person) awaitYes(ctx context.Context, leg *wire.Leg, question trace.Question) error {
	answer, err := p.ask(ctx, leg, question)
	if err == nil && answer != trace.AnswerYes {
		return &trace.Halt{Kind: trace.HaltCancelled, Detail: "The request was given up."}
	}
	return err
}
