package demo

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	guideURI = "notes://guide"
	guide    = "Call list_notes first. The owner decides which projects a connection can reach. " +
		"An edit needs the note's current version and a fresh idempotency key."
)

// A tool is an SDK tool with the securitySchemes field that the SDK lacks.
type tool struct {
	mcp.Tool
	SecuritySchemes []securityScheme `json:"securitySchemes,omitempty"`

	scope   string // the one that the gate enforces
	install func(*mcp.Server, *ledger)
}

type securityScheme struct {
	Type   string   `json:"type"`
	Scopes []string `json:"scopes"`
}

func (t *tool) require(scope string) {
	t.scope, t.SecuritySchemes = scope, []securityScheme{{"oauth2", []string{scope}}}
}

// A call is a tool call with validated arguments and a verified caller.
type call[Args any] struct {
	*mcp.CallToolRequest
	args   Args
	access *access
}

func newTool[Args any](name, description string, hints *mcp.ToolAnnotations, input json.RawMessage, scope string,
	run func(context.Context, call[Args]) (*mcp.CallToolResult, error),
) tool {
	spec := mcp.Tool{Name: name, Description: description, Annotations: hints, InputSchema: input}
	t := tool{Tool: spec, install: func(server *mcp.Server, l *ledger) {
		mcp.AddTool(server, &spec, func(ctx context.Context, req *mcp.CallToolRequest, args Args) (*mcp.CallToolResult, any, error) {
			id, _ := req.Params.Meta[accessKey].(string)
			caller := l.accesses.get(id)
			if caller == nil {
				return nil, nil, errInvalidToken
			}
			result, err := run(ctx, call[Args]{req, args, caller})
			return result, nil, err
		})
	}}
	t.require(scope)
	return t
}

func (d *deployment) tool(name string) *tool {
	if i := slices.IndexFunc(d.tools, func(t tool) bool { return t.Name == name }); i >= 0 {
		return &d.tools[i]
	}
	return nil
}

func (d *deployment) scopeFor(name string) string {
	if t := d.tool(name); t != nil {
		return t.scope
	}
	return ""
}

func (s *Server) newMCPServer() *mcp.Server {
	opts := &mcp.ServerOptions{
		Instructions: guide,
		Capabilities: &mcp.ServerCapabilities{ // no list ever changes
			Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{}, Prompts: &mcp.PromptCapabilities{},
		},
	}
	if s.opts.Era == March || s.opts.Era == SSE {
		opts.SupportedProtocolVersions = []string{string(s.opts.Era)}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "demo-notes", Title: "Demo Notes", Version: "1.0.0"}, opts)
	for _, t := range s.notes.tools() {
		t.install(server, s.ledger)
	}
	server.AddResource(&mcp.Resource{URI: guideURI, Name: "guide", Description: "How to use these tools.", MIMEType: "text/plain"}, readGuide)
	server.AddPrompt(&mcp.Prompt{Name: "summarize_notes", Description: "Summarize every note within reach."}, summaryPrompt)
	server.AddReceivingMiddleware(s.declareSchemes)
	return server
}

type toolList struct {
	*mcp.ListToolsResult
	Tools []tool `json:"tools"`
}

func (s *Server) declareSchemes(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			return toolList{list, s.live.Load().tools}, nil
		}
		return result, err
	}
}

func readGuide(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: guideURI, MIMEType: "text/plain", Text: guide}}}, nil
}

func summaryPrompt(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	ask := &mcp.TextContent{Text: "List my notes, read each one, and summarize them in three lines."}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: ask}}}, nil
}
