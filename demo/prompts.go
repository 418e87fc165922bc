package demo

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	methodPrompt   = "prompts/get"
	methodComplete = "completion/complete"
	reviewPrompt   = "review_note"
)

func (l *library) addPrompts() {
	l.server.AddPrompt(&mcp.Prompt{Name: "summarize_notes", Description: "Summarize every note within reach."}, summarize)
	l.server.AddPrompt(&mcp.Prompt{Name: reviewPrompt, Description: "Ask for a review of a note. It needs " + scopeRead + ".", Arguments: []*mcp.PromptArgument{
		{Name: "id", Description: "The note's id, such as note-a1.", Required: true},
		{Name: "tone", Description: "How the review should sound."},
	}}, l.review)
}

func summarize(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	ask := &mcp.TextContent{Text: "List my notes, read each one, and summarize them in three lines."}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: ask}}}, nil
}

func (l *library) review(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	id, tone := req.Params.Arguments["id"], cmp.Or(req.Params.Arguments["tone"], "friendly")
	if id == "" {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the argument id is required"}
	}
	n, err := l.noteFor(req.Params.Meta, id)
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{
		{Role: "user", Content: &mcp.TextContent{Text: "Write a " + tone + " review of this note."}},
		{Role: "user", Content: &mcp.EmbeddedResource{Resource: textContents(notePrefix+id, n.Text).Contents[0]}},
	}}, err
}

// complete offers only the ids that the caller can reach, since an id is itself something to keep private.
func (l *library) complete(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	values := []string{}
	switch caller := l.ledger.callerOf(req.Params.Meta); {
	case req.Params.Argument.Name == "tone":
		values = []string{"formal", "frank", "friendly", "terse"}
	case req.Params.Argument.Name == "id" && caller != nil:
		values, _ = l.notes.list(caller) // A revoked connection reaches none.
	}
	values = slices.DeleteFunc(values, func(value string) bool { return !strings.HasPrefix(value, req.Params.Argument.Value) })
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: values, Total: len(values)}}, nil
}
