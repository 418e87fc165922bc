package mcp

import (
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

// List asks for every page of a list of resources, templates or prompts.
func List(kind chain.ListKind) Request { return Request{Method: string(kind), AllPages: true} }

// Read is a resources/read request.
func Read(uri string) Request {
	return Request{Method: "resources/read", Params: wire.Encode(map[string]string{"uri": uri})}
}

// Prompt is a prompts/get request. A prompt's arguments are always strings.
func Prompt(name string, arguments parse.Fields) Request {
	return Request{Method: "prompts/get", Params: wire.Encode(struct {
		Name      string            `json:"name"`
		Arguments map[string]string `json:"arguments"`
	}{name, byName(arguments)})}
}

// Complete asks what an argument could be, given its start and the other arguments.
// The key is that of a prompt or a template. chain.ReadCompletion reads the reply.
func Complete(kind chain.ListKind, key string, argument parse.Field, others parse.Fields) Request {
	type params struct {
		Ref      map[string]string            `json:"ref"`
		Argument map[string]string            `json:"argument"`
		Context  map[string]map[string]string `json:"context,omitempty"`
	}
	p := params{
		Ref:      map[string]string{"type": "ref/resource", "uri": key},
		Argument: map[string]string{"name": argument.Name, "value": argument.Value},
	}
	if kind == chain.Prompts {
		p.Ref = map[string]string{"type": "ref/prompt", "name": key}
	}
	if len(others) > 0 {
		p.Context = map[string]map[string]string{"arguments": byName(others)}
	}
	return Request{Method: "completion/complete", Params: wire.Encode(p)}
}

func byName(fields parse.Fields) map[string]string {
	values := map[string]string{}
	for _, field := range fields {
		values[field.Name] = field.Value
	}
	return values
}
