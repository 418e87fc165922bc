package tui

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui/pane"
)

const (
	resourcesRead = "resources/read"
	promptsGet    = "prompts/get"
)

// use calls a tool, reads a resource or gets a prompt, after a form if it takes arguments.
func (c *caller) use(o offer) {
	switch {
	case o.tool != nil:
		c.callTool(*o.tool)
	case o.isMissingList():
		c.send(Request{Method: o.key}, trace.Edit{})
	case len(o.entry.Arguments) > 0:
		c.composeEntry(o)
	case o.kind == chain.Prompts:
		c.send(promptRequest(o.key, nil), trace.Edit{})
	default:
		c.send(readRequest(o.key), trace.Edit{})
	}
}

func readRequest(uri string) Request {
	return Request{Method: resourcesRead, Params: `{"uri":` + quoted(uri) + `}`}
}

func promptRequest(name string, arguments parse.Fields) Request {
	return Request{Method: promptsGet, Params: `{"name":` + quoted(name) + `,"arguments":` + objectOfTexts(arguments) + `}`}
}

func objectOfTexts(fields parse.Fields) string {
	var members []string
	for _, f := range fields {
		members = append(members, quoted(f.Name)+":"+quoted(f.Value))
	}
	return object(members)
}

// entryForm takes the arguments of a prompt or a template.
type entryForm struct {
	*caller
	offer       offer
	dialog      *dialog
	suggestions map[*pane.Field][]string
}

func (c *caller) composeEntry(o offer) {
	verb, name := either(o.kind == chain.Prompts, "get", "read"), o.noun()+" "+o.key
	d := c.openDialog(either(o.kind == chain.Prompts, "Get ", "Read ")+o.key, verb)
	f := &entryForm{caller: c, offer: o, dialog: d, suggestions: map[*pane.Field][]string{}}
	for _, argument := range o.entry.Arguments {
		input := field(argument.Name, member(c.lastArguments[name], argument.Name).Str, argument.Description)
		input.Required, input.Offered = argument.Required, true
		d.Fields = append(d.Fields, input)
	}
	if gjson.Get(orZero(c.Session).Capabilities, "completions").Exists() {
		d.extraKeys = keyTable{{keys: "ctrl+n", label: "complete", do: f.complete}}
	}
	d.onClose = func() { c.lastArguments[name] = objectOfTexts(f.values(nil)) }
	d.submit = f.submit
}

// values lists the fields that are filled in, but for one.
func (f *entryForm) values(except *pane.Field) (values parse.Fields) {
	for _, input := range f.dialog.Fields {
		if input.Value() != "" && input != except {
			values = append(values, parse.Field{Name: input.Name, Value: input.Value()})
		}
	}
	return values
}

func (f *entryForm) submit() error {
	if f.offer.kind == chain.Prompts {
		f.send(promptRequest(f.offer.key, f.values(nil)), trace.Edit{})
		return nil
	}
	uri, err := parse.FillTemplate(f.offer.key, f.values(nil))
	if err == nil {
		f.send(readRequest(uri), trace.Edit{})
	}
	return err
}

// complete asks the server what the text in a field could become. Pressed again, it goes round the answers.
func (f *entryForm) complete() {
	input := f.dialog.Field()
	typed := input.Value()
	if i := slices.Index(f.suggestions[input], typed); i >= 0 {
		f.suggest(input, i+1)
		return
	}
	var values []string
	argument, others := parse.Field{Name: input.Name, Value: typed}, f.values(input)
	ask := func(ctx context.Context) {
		values = f.Walker.Complete(ctx, f.offer.kind, f.offer.key, argument, others)
	}
	f.quietly(time.Time{}, ask, func() {
		if f.overlay == f.dialog && input.Value() == typed {
			f.suggestions[input] = values
			f.suggest(input, 0)
		}
	})
}

func (f *entryForm) suggest(input *pane.Field, i int) {
	values := f.suggestions[input]
	if len(values) == 0 {
		f.notice = cannot("The server suggests nothing for that.")
		return
	}
	input.Input = pane.NewInput(values[i%len(values)])
	f.notice = good("The server suggests: " + strings.Join(values, ", "))
}
