package tui

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

const toolsCall = "tools/call"

func toolCall(tool, arguments string) Request {
	return Request{Method: toolsCall, Tool: tool, Params: arguments}
}

// caller composes and sends the calls that the person asks for.
type caller struct {
	*workspace
	lastArguments map[string]string // as typed, by tool
	allowed       map[permit]bool   // for the rest of the run
	surveyed      bool              // the Walker's latest request was a watch's or a grid's
}

// permit names a tool that may write. A yes does not carry over to one that has become destructive.
type permit struct {
	tool        string
	destructive bool
}

func (c *caller) send(r Request, edit trace.Edit) {
	c.perform(r, func(ctx context.Context) error { return c.Walker.Send(ctx, r, edit) })
}

// perform does the work of a call once it is allowed, on the page where the person is if that can show it.
func (c *caller) perform(r Request, work func(context.Context) error) {
	c.guard("Call ", r, func() {
		pageOf[*chainPage](c.workspace).tab, pageOf[*toolsPage](c.workspace).tab, c.surveyed = "", "", false
		c.workOn(r, "Calling "+cmp.Or(r.Tool, r.Method), work)
	})
}

func (c *caller) workOn(r Request, name string, work func(context.Context) error) {
	staysOpen := false
	switch p := c.active.(type) {
	case *toolsPage:
		staysOpen = p.count() > 0 && p.selectedOffer().isAskedBy(r)
	case *callsPage:
		staysOpen = true
	}
	either(staysOpen, c.start, c.work)(name, work)
}

// guard asks first if the request calls a tool that is not marked read-only.
func (c *caller) guard(verb string, r Request, call func()) {
	name := cmp.Or(r.Tool, gjson.Get(r.Params, "name").Str)
	tool, isListed := c.Tools.Find(name)
	asked := permit{name, tool.Destructive}
	if r.Method != toolsCall || tool.ReadOnly || c.allowed[asked] {
		call()
		return
	}
	why := either(tool.Destructive, "This tool is marked destructive.", "This tool is not marked read-only: it may change data.")
	if !isListed {
		why = "The server has not listed this tool: it may change data."
	}
	d := c.confirm(verb+name+"?", "Call it", call, why, text.Clip(cmp.Or(r.Params, "{}"), 400))
	d.Options = append(d.Options, pane.Option{Key: "!", Label: "Call it, and stop asking", Detail: "for this tool, in this walk", Pick: func() {
		c.allowed[asked] = true
		call()
	}})
}

// requestOf is what a call asked, without the metadata that the protocol adds.
func requestOf(a *chain.Attempt) Request {
	first := a.Asked()
	return requestFor(first.Method, a.UsersParams(first.Params))
}

// requestFor takes params without mcpwalk's own _meta. A tool's form has no place for the user's.
func requestFor(method, params string) Request {
	if method == toolsCall && !gjson.Get(params, "_meta").Exists() {
		return toolCall(gjson.Get(params, "name").Str, gjson.Get(params, "arguments").Raw)
	}
	return Request{Method: method, Params: params}
}

// without is a JSON object less one member.
func without(whole, unwanted string) string {
	var members []string
	for name, value := range gjson.Parse(whole).ForEach {
		if name.Str != unwanted {
			members = append(members, name.Raw+":"+value.Raw)
		}
	}
	return object(members)
}

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }

// callTool opens the form, unless the tool takes no arguments.
func (c *caller) callTool(tool chain.Tool) {
	r := toolCall(tool.Name, "")
	if len(detail.Properties(tool.Schema)) == 0 && !tool.NeedsArguments() {
		c.send(r, trace.Edit{})
		return
	}
	c.composeTool(r, nil)
}

// argumentForm fills a dialog with a request's arguments. Without any, it offers what was last typed for the tool.
func (c *caller) argumentForm(d *dialog, r Request, after []*pane.Field) *schemaForm {
	tool, _ := c.Tools.Find(r.Tool)
	f := newSchemaForm(d, tool.Schema, cmp.Or(r.Params, c.lastArguments[r.Tool]), after)
	for _, input := range f.own {
		input.Offered = r.Params == "" && !f.raw
	}
	d.onClose = func() { c.lastArguments[r.Tool], _ = f.entered() } // A mistake is worth keeping too.
	return f
}

// composeTool opens the argument form. With headers, it edits an earlier call.
func (c *caller) composeTool(r Request, headers *headerForm) {
	d := c.openDialog("Call "+r.Tool, "call")
	arguments := c.argumentForm(d, r, headers.fields())
	d.submit = func() error {
		params, err := arguments.object()
		if err != nil {
			return err
		}
		return c.sendEdited(toolCall(r.Tool, params), headers)
	}
}

func (c *caller) composeMethod(r Request, headers *headerForm) {
	method := required(field("method", cmp.Or(r.Method, "resources/list"), "Such as resources/list, resources/read, prompts/list or prompts/get."))
	params := field("params", text.PrettyJSON(r.Params), "A JSON object, or nothing.")
	method.Offered, params.Placeholder = r.Method == "", "{}"
	d := c.openDialog("Send a request", "send", method, params)
	d.Fields = append(d.Fields, headers.fields()...)
	d.submit = func() error {
		if err := checkObject("params", params.Value()); err != nil {
			return err
		}
		return c.sendEdited(Request{Method: strings.TrimSpace(method.Value()), Params: strings.TrimSpace(params.Value())}, headers)
	}
}

func (c *caller) sendEdited(r Request, headers *headerForm) error {
	r.Edited = headers != nil
	edit, err := headers.edit()
	if err == nil {
		c.send(r, edit)
	}
	return err
}

func checkObject(name, typed string) error {
	if strings.TrimSpace(typed) == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(typed), new(map[string]json.RawMessage)); err != nil {
		return fmt.Errorf("%s must be a JSON object: %w", name, err)
	}
	return nil
}
