package mcp

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Person answers what a server asks of a human.
type Person interface {
	// FillIn returns the answer to a trace.AskInput question.
	FillIn(ctx context.Context, leg *wire.Leg, question trace.Question) (string, error)
	// Visit offers a page, and returns trace.AnswerAccept, trace.AnswerDecline or trace.AnswerCancel.
	Visit(ctx context.Context, leg *wire.Leg, message, url string) (string, error)
	// AwaitVisit returns once the person has finished on the pages, and wants the request sent again.
	AwaitVisit(ctx context.Context, leg *wire.Leg) error
}

// elicited is the result of elicitation/create.
type elicited struct {
	Action  string                     `json:"action"`
	Content map[string]json.RawMessage `json:"content,omitzero"`
}

// acceptsVisit reports whether the response says that the person goes to the page that was asked for.
func acceptsVisit(r chain.ServerRequest, response json.RawMessage) bool {
	return r.IsForURL() && gjson.GetBytes(response, "action").Str == trace.AnswerAccept
}

// withInput answers an input_required result: the original params, the responses, and the state as it came.
func (c *Client) withInput(ctx context.Context, leg *wire.Leg, original string, x *chain.Exchange) (string, error) {
	params, requests := wire.Members(original), x.Call.Requests()
	responses, err := c.answerAll(ctx, leg, x.Declared(), requests)
	if err != nil {
		return "", err
	}
	if len(responses) > 0 {
		params["inputResponses"] = encoded(responses)
	}
	state := gjson.Get(x.Call.Reply.Result, "requestState")
	if state.Exists() {
		params["requestState"] = json.RawMessage(state.Raw)
	}
	// Before the person has finished on the page, the server could only ask again.
	if slices.ContainsFunc(requests, func(r chain.ServerRequest) bool { return acceptsVisit(r, responses[r.Key]) }) {
		err = c.Person.AwaitVisit(ctx, leg)
	}
	return wire.Encode(params), err
}

// visitFirst offers the pages that 2025-11-25's error names. It reports whether the request may go out again.
func (c *Client) visitFirst(ctx context.Context, leg *wire.Leg, x *chain.Exchange) (again bool, err error) {
	requests := x.Call.Requests()
	for _, request := range requests {
		if !request.IsForURL() {
			return false, nil
		}
		response, err := c.answer(ctx, leg, request)
		if err != nil || !acceptsVisit(request, response) {
			return false, err
		}
	}
	beganWork := len(c.current.Load().messages) > 0
	if len(requests) == 0 || beganWork {
		return false, nil
	}
	err = c.Person.AwaitVisit(ctx, leg)
	return err == nil, err
}

// answerAll answers inputRequests, by their keys. It troubles the person only if all of them can be answered.
func (c *Client) answerAll(ctx context.Context, leg *wire.Leg, declared chain.Capabilities, requests []chain.ServerRequest) (map[string]json.RawMessage, error) {
	for _, request := range requests {
		if declared.Lacks(request) != "" || !canAnswer(request) {
			return nil, unanswerable(request)
		}
	}
	responses := map[string]json.RawMessage{}
	for _, request := range requests {
		response, err := c.answer(ctx, leg, request)
		if err != nil {
			return nil, err
		}
		responses[request.Key] = response
	}
	return responses, nil
}

func canAnswer(r chain.ServerRequest) bool {
	isForm := r.Method == chain.Elicit && gjson.Get(r.Params, "requestedSchema").IsObject()
	return r.Method == "ping" || r.IsForURL() || isForm
}

func unanswerable(r chain.ServerRequest) error {
	return &trace.Halt{Kind: trace.HaltUnanswerable, Detail: r.Method}
}

// answer gives the result for a request from the server, in either era.
func (c *Client) answer(ctx context.Context, leg *wire.Leg, r chain.ServerRequest) (json.RawMessage, error) {
	switch {
	case !canAnswer(r):
		return nil, unanswerable(r)
	case r.Method == "ping":
		return json.RawMessage(`{}`), nil
	case !r.IsForURL():
		return c.fillIn(ctx, leg, r)
	case !parse.Secure(r.URL()):
		return nil, &trace.Halt{Kind: trace.HaltVisit}
	}
	action, err := c.Person.Visit(ctx, leg, r.Message(), r.URL())
	if err != nil {
		return nil, err
	}
	return encoded(elicited{Action: action}), nil
}

func (c *Client) fillIn(ctx context.Context, leg *wire.Leg, r chain.ServerRequest) (json.RawMessage, error) {
	schema := gjson.Get(r.Params, "requestedSchema")
	answer, err := c.Person.FillIn(ctx, leg, trace.Question{Kind: trace.AskInput, Prompt: r.Message(), Schema: schema.Raw})
	if err != nil {
		return nil, err
	}
	if answer == trace.AnswerDecline || answer == trace.AnswerCancel {
		return encoded(elicited{Action: answer}), nil
	}
	content := wire.Members(answer)
	for name, property := range schema.Get("properties").ForEach {
		preset := property.Get("default")
		if preset.Exists() && content[name.Str] == nil {
			content[name.Str] = json.RawMessage(preset.Raw)
		}
	}
	return encoded(elicited{trace.AnswerAccept, content}), nil
}
