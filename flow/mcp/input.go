package mcp

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/trace"
)

const elicit = "elicitation/create"

// withInput answers an input_required result: the original params, the responses, and the state as it came.
func (c *Client) withInput(ctx context.Context, leg *wire.Leg, original string, result gjson.Result) (string, error) {
	params, responses := wire.Members(original), map[string]json.RawMessage{}
	for key, asked := range result.Get("inputRequests").ForEach {
		response, err := c.answer(ctx, leg, asked.Get("method").Str, asked.Get("params").Raw)
		if err != nil {
			return "", err
		}
		responses[key.Str] = response
	}
	if len(responses) > 0 {
		params["inputResponses"] = encoded(responses)
	}
	if state := result.Get("requestState"); state.Exists() {
		params["requestState"] = json.RawMessage(state.Raw)
	}
	return wire.Encode(params), nil
}

// answer gives the result for a request from the server, in either era.
func (c *Client) answer(ctx context.Context, leg *wire.Leg, method, params string) (json.RawMessage, error) {
	schema := gjson.Get(params, "requestedSchema")
	switch {
	case method == "ping":
		return json.RawMessage(`{}`), nil
	case method != elicit || !schema.IsObject():
		return nil, &trace.Halt{Kind: trace.HaltInput, Detail: "The server asked for " + method + ", in a form that mcpwalk did not offer."}
	}
	answer, err := c.Elicit(ctx, leg, trace.Question{Kind: trace.AskInput, Prompt: gjson.Get(params, "message").Str, Schema: schema.Raw})
	if err != nil {
		return nil, err
	}
	type elicited struct {
		Action  string                     `json:"action"`
		Content map[string]json.RawMessage `json:"content,omitzero"`
	}
	if answer == trace.AnswerDecline || answer == trace.AnswerCancel {
		return encoded(elicited{Action: answer}), nil
	}
	content := wire.Members(answer)
	for name, property := range schema.Get("properties").ForEach {
		if preset := property.Get("default"); preset.Exists() && content[name.Str] == nil {
			content[name.Str] = json.RawMessage(preset.Raw)
		}
	}
	return encoded(elicited{"accept", content}), nil
}
