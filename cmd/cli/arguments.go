package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/schema"
	"mcpwalk/inspect/trace"
)

// readObject reads a flag that takes a JSON object, @FILE or - for standard input. No value is an empty object.
func (a *app) readObject(flag, value string) (string, error) {
	if strings.HasPrefix(value, "@") {
		flag += " " + value
	}
	object, err := a.readValue(cmp.Or(value, "{}"))
	if err == nil {
		object, err = asObject(object)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	return object, nil
}

func asObject(written string) (string, error) {
	if strings.TrimSpace(written) == "" {
		return "", errors.New("it is empty")
	}
	standard, err := parse.HandWritten(written)
	if err == nil && !gjson.Parse(standard).IsObject() {
		return "", errors.New(`it is JSON, but not an object such as {"id": 1}`)
	}
	return standard, err
}

// toolArguments are a call's arguments as the command line gives them.
type toolArguments struct {
	members map[string]json.RawMessage // from --args
	values  parse.Fields               // KEY:=JSON
	texts   parse.Fields               // KEY=VALUE, whose type is the schema's to say
}

func (a *app) readArguments(object string, pairs []string) (toolArguments, error) {
	object, err := a.readObject("--args", object)
	if err != nil {
		return toolArguments{}, err
	}
	arguments := toolArguments{members: wire.Members(object)}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		name, isJSON := strings.CutSuffix(key, ":")
		switch {
		case !ok || name == "" || strings.HasPrefix(name, "{"):
			return arguments, fmt.Errorf("%q is not KEY=VALUE; a whole JSON object goes after --args", pair)
		case isJSON && !json.Valid([]byte(value)):
			return arguments, fmt.Errorf("what follows %s:= is not JSON", name)
		case isJSON:
			arguments.values = append(arguments.values, parse.Field{Name: name, Value: value})
		default:
			arguments.texts = append(arguments.texts, parse.Field{Name: name, Value: value})
		}
	}
	return arguments, nil
}

func listTools(ctx context.Context, walker *flow.Walker) error {
	if walker.State().Tools != nil {
		return nil
	}
	return walker.Do(ctx, trace.StepTools)
}

// needSchema reports whether a value, such as 42, could be a string or not, or a key could nest.
func (t toolArguments) needSchema() bool {
	isJSON := func(f parse.Field) bool { return json.Valid([]byte(f.Value)) }
	hasDot := func(f parse.Field) bool { return strings.Contains(f.Name, ".") }
	return slices.ContainsFunc(t.texts, isJSON) || slices.ContainsFunc(slices.Concat(t.values, t.texts), hasDot)
}

// call makes the request. It lists the tools first only if the arguments cannot be read without their schema.
func (t toolArguments) call(ctx context.Context, walker *flow.Walker, name string) (mcp.Request, error) {
	if t.needSchema() {
		if err := listTools(ctx, walker); err != nil {
			return mcp.Request{}, err
		}
	}
	tool, _ := walker.State().Tools.Find(name)
	for i, f := range slices.Concat(t.values, t.texts) {
		path, value := schema.Path(tool.Schema, f.Name), json.RawMessage(f.Value)
		if i >= len(t.values) {
			value = parse.ArgumentAt(tool.Schema, path, f.Value)
		}
		if err := schema.Set(t.members, path, value); err != nil {
			return mcp.Request{}, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return mcp.ToolCall(name, wire.Encode(t.members)), nil
}
