package demo

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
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
			caller := l.callerOf(req.Params.Meta)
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

// callerOf finds the caller that the gate has named in a request, or returns nil.
func (l *ledger) callerOf(meta mcp.Meta) *access {
	id, _ := meta[accessKey].(string)
	return l.accesses.get(id)
}

// scopeFor is the scope that a request needs, if it needs one.
func (d *deployment) scopeFor(v *visit) string {
	switch t := d.tool(v.tool); {
	case t != nil:
		return t.scope
	case v.isAboutTask():
		return scopeRun
	case v.rpc.Method == methodRead:
		return scopeToRead(v.param("uri"))
	case v.rpc.Method == methodPrompt && v.param("name") == reviewPrompt,
		v.rpc.Method == methodComplete && v.param("argument", "name") == "id":
		return scopeRead
	}
	return ""
}

func (s *Server) newMCPServer() *mcp.Server {
	library := &library{notes: s.notes, ledger: s.ledger}
	opts := &mcp.ServerOptions{
		Instructions: guide, CompletionHandler: library.complete,
		Capabilities: &mcp.ServerCapabilities{
			Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{ListChanged: true}, Prompts: &mcp.PromptCapabilities{},
			Logging: &mcp.LoggingCapabilities{}, //nolint:staticcheck // Clients of every era can still ask for logs.
		},
	}
	if s.opts.Era == Modern {
		opts.Capabilities.AddExtension(tasksExtension, nil)
	}
	if s.opts.Era == March || s.opts.Era == SSE {
		opts.SupportedProtocolVersions = []string{string(s.opts.Era)}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "demo-notes", Title: "Demo Notes", Version: "1.0.0"}, opts)
	for _, t := range s.tools() {
		t.install(server, s.ledger)
	}
	library.server = server
	library.addResources()
	library.addPrompts()
	server.AddReceivingMiddleware(s.declareSchemes, library.announce)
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
