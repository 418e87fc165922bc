package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"mcpwalk/flow"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// answerForms lets --input answer whatever form a server sends.
func (a *app) answerForms(input string) (string, error) {
	switch input {
	case "", trace.AnswerAccept, trace.AnswerDecline, trace.AnswerCancel:
		return input, nil
	case "defaults":
		return "{}", nil
	}
	isWord := strings.TrimLeftFunc(input, unicode.IsLetter) == ""
	if isWord {
		return "", fmt.Errorf("--input takes a JSON object, defaults, accept, decline or cancel, not %q", input)
	}
	return a.readObject("--input", input)
}

// answer stands in for the screen's dialogs: it tells the person, and takes what a script can count on.
func (r *run) answer(ctx context.Context, mode flow.Mode, question trace.Question) (string, error) {
	prompt := r.log.Secrets.Mask(question.Prompt)
	switch question.Kind {
	case trace.AskBrowser:
		r.say("%s", prompt)
		r.tell("", text.Line(question.URL), "")
		if mode == flow.Paste {
			return r.readPasted(ctx)
		}
		r.say("If the browser ends on an error page, press Ctrl-C here for a diagnosis.")
		return "", r.awaitBrowser(ctx, question.URL)
	case trace.AskIssuer:
		r.say("%s Using the first; --issuer picks another of %s", prompt, strings.Join(question.Choices, ", "))
		return question.Choices[0], nil
	case trace.AskConfirm:
		r.say("%s %s", prompt, question.URL)
		return trace.AnswerYes, nil
	case trace.AskInput:
		if r.forms == "" {
			return "", &trace.Halt{Kind: trace.HaltInput, Detail: "The server asks: " + prompt + " Its form is " + question.Schema}
		}
		return r.forms, nil
	case trace.AskVisit:
		return r.offerPage(ctx, question)
	case trace.AskVisited:
		return r.awaitVisit(ctx, question)
	}
	return "", nil
}

// awaitBrowser gives up on a program that has failed, unless a person is there to open the URL.
func (a *app) awaitBrowser(ctx context.Context, url string) error {
	failure := awaitBrowserFailure(ctx, url)
	switch {
	case failure == "":
	case isTerminal(a.in):
		a.say("%s Open the URL yourself, or press Ctrl-C.", failure)
	default:
		return &trace.Halt{Kind: trace.HaltSettings, Detail: failure + " Run it by hand with the URL to see its output."}
	}
	<-ctx.Done()
	return ctx.Err()
}

func (a *app) readPasted(ctx context.Context) (string, error) {
	for {
		switch line, err := a.readLine(ctx); {
		case errors.Is(err, io.EOF):
			return "", &trace.Halt{Kind: trace.HaltSettings, Detail: "Standard input ended before the callback URL was pasted."}
		case err == nil && line != "" && isTerminal(a.in) && !strings.Contains(line, "code=") && !strings.Contains(line, "error="):
			a.say("That has no code in it. Paste the whole address that the browser ended on.")
		case err != nil || line != "":
			return line, err
		}
	}
}
