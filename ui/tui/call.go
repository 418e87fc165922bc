package tui

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

const toolsCall = "tools/call"

// send makes a call. It stops at the first reply, so that a refusal stays on the screen before its remedy.
func (m *model) send(r Request, edit trace.Edit) tea.Cmd {
	return m.guard("Call ", r, func() tea.Cmd {
		log := m.Log
		m.tab[chainPage], m.surveyed = "", false
		return m.work("Calling "+cmp.Or(r.Tool, r.Method), func(ctx context.Context, w Walker) error {
			w.Queue(r)
			w.Edit(edit)
			return stepThrough(ctx, w, log, trace.StepCall)
		})
	})
}

// guard asks first if the request calls a tool that is not marked read-only.
func (m *model) guard(verb string, r Request, call func() tea.Cmd) tea.Cmd {
	name := cmp.Or(r.Tool, gjson.Get(r.Params, "name").Str)
	tool, _ := m.Tools.Find(name)
	if r.Method != toolsCall || tool.ReadOnly {
		return call()
	}
	why := "This tool is not marked read-only: it may change data."
	if tool.Destructive {
		why = "This tool is marked destructive."
	}
	m.confirm(verb+name+"?", "Call it", call, why, text.Clip(cmp.Or(r.Params, "{}"), 400))
	return nil
}

// requestOf is what a call asked, without the metadata that the protocol adds.
func (m *model) requestOf(a *chain.Attempt) Request {
	first := a.Asked()
	params := gjson.Parse(first.Params)
	if first.Method == toolsCall {
		return Request{Method: toolsCall, Tool: params.Get("name").Str, Params: params.Get("arguments").Raw}
	}
	return Request{Method: first.Method, Params: without(first.Params, "_meta")}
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

func (m *model) composeCall(tool chain.Tool) tea.Cmd {
	r := Request{Method: toolsCall, Tool: tool.Name}
	if len(detail.Properties(tool.Schema)) == 0 && !gjson.Get(tool.Schema, "required.0").Exists() {
		return m.send(r, trace.Edit{})
	}
	m.composeTool(r, nil)
	return nil
}

// argumentForm fills a dialog with a request's arguments. Without any, it offers what was last typed for the tool.
func (m *model) argumentForm(d *dialog, r Request, after []*pane.Field) *schemaForm {
	tool, _ := m.Tools.Find(r.Tool)
	typed := m.typed
	f := newSchemaForm(d, tool.Schema, cmp.Or(r.Params, typed[r.Tool]), after)
	for _, input := range f.own {
		input.Offered = r.Params == "" && !f.raw
	}
	d.closed = func() { typed[r.Tool], _ = f.written() } // a mistake is worth keeping too
	return f
}

// composeTool opens the argument form. With headers, it edits an earlier call.
func (m *model) composeTool(r Request, headers *headerForm) {
	d := &dialog{title: "Call " + r.Tool, verb: "call"}
	arguments := m.argumentForm(d, r, headers.fields())
	d.submit = func() (tea.Cmd, error) {
		params, err := arguments.object()
		if err != nil {
			return nil, err
		}
		return m.sendEdited(Request{Method: toolsCall, Tool: r.Tool, Params: params}, headers)
	}
	m.dialog = d
}

func (m *model) composeMethod(r Request, headers *headerForm) {
	method := required(field("method", r.Method, "Such as resources/list, resources/read, prompts/list or prompts/get."))
	params := field("params", text.PrettyJSON(r.Params), "A JSON object, or nothing.")
	method.Placeholder, params.Placeholder = "resources/list", "{}"
	m.dialog = &dialog{
		title: "Send a request", verb: "send", Form: pane.Form{Fields: append([]*pane.Field{method, params}, headers.fields()...)},
		submit: func() (tea.Cmd, error) {
			if err := checkObject("params", params.Value()); err != nil {
				return nil, err
			}
			return m.sendEdited(Request{Method: strings.TrimSpace(method.Value()), Params: strings.TrimSpace(params.Value())}, headers)
		},
	}
}

func (m *model) sendEdited(r Request, headers *headerForm) (tea.Cmd, error) {
	edit, err := headers.edit()
	if err != nil {
		return nil, err
	}
	r.Edited = headers != nil
	return m.send(r, edit), nil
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
