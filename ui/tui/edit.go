package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

// changeForm edits names and values, and tells which were changed or added.
type changeForm struct {
	before    parse.Fields
	inputs    []*pane.Field // one for each of before, then one for additions
	separator string
}

func newChangeForm(kind, separator string, before parse.Fields) changeForm {
	f := changeForm{before: before, separator: separator}
	for _, old := range before {
		f.inputs = append(f.inputs, field(old.Name, old.Value, "A "+kind+". Empty it to leave it out."))
	}
	more := field("+ "+kind, "", "A further "+kind+". In $EDITOR, one a line.")
	more.Placeholder = "name" + separator + "value"
	f.inputs = append(f.inputs, more)
	return f
}

func (f changeForm) changes() (changes parse.Fields, err error) {
	for i, old := range f.before {
		if value := f.inputs[i].Value(); value != old.Value {
			changes = append(changes, parse.Field{Name: old.Name, Value: value})
		}
	}
	more := f.inputs[len(f.before)]
	for line := range strings.Lines(more.Value()) {
		name, value, ok := strings.Cut(line, strings.TrimSpace(f.separator))
		if ok && strings.TrimSpace(name) != "" {
			changes = append(changes, parse.Field{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value)})
		} else if strings.TrimSpace(line) != "" {
			return nil, fmt.Errorf("%s takes the form %s", more.Name, more.Placeholder)
		}
	}
	return changes, nil
}

// headerForm edits a request's headers, and whether the token goes with it. A nil one edits nothing.
type headerForm struct {
	changeForm
	token *pane.Field // nil unless the request would carry one
}

func newHeaderForm(sent parse.Fields, hasToken bool) *headerForm {
	own := []string{"host", "content-length", "authorization", "connection"} // the transport's, and the token's
	f := &headerForm{changeForm: newChangeForm("header", ": ", slices.DeleteFunc(slices.Clone(sent), func(h parse.Field) bool {
		return slices.Contains(own, strings.ToLower(h.Name)) || strings.HasPrefix(h.Name, ":")
	}))}
	if hasToken {
		f.token = &pane.Field{Name: "token", Input: pane.NewInput("send it"), Choices: []string{"send it", "leave it out"}}
	}
	return f
}

func (f *headerForm) fields() []*pane.Field {
	if f == nil {
		return nil
	}
	return append(when(f.token != nil, []*pane.Field{f.token}), f.inputs...)
}

func (f *headerForm) edit() (edit trace.Edit, err error) {
	if f != nil {
		edit.NoToken = f.token != nil && f.token.Value() != f.token.Choices[0]
		edit.Headers, err = f.changes()
	}
	return edit, err
}

func speaksMCP(step trace.Step) bool {
	return slices.Contains([]trace.Step{trace.StepConnect, trace.StepSession, trace.StepTools, trace.StepCall}, step)
}

func (s *snapshot) sendsToken(step trace.Step) bool { return s.Token != nil && speaksMCP(step) }

func cannotEdit(w *workspace) string {
	if s := w.selected(); s.step != "" {
		return cmp.Or(w.occupied(), when(s.position > 0 || w.failure() != nil, "Only the next step can be edited before it runs."))
	}
	return cmp.Or(w.cannotRetry(), when(orZero(w.retried()).Step == trace.StepProbe, "The side probes cannot be edited."))
}

// editSelected opens the selected request for changes: one that was sent, or the next one.
func editSelected(w *workspace) {
	if step := w.selected().step; step != "" {
		editNext(w, step)
		return
	}
	a := w.retried()
	x := orZero(cmp.Or(w.selectedExchange(), detail.Main(detail.Exchanges(w.record, a))))
	params, headers, id := paramsOf(x), newHeaderForm(x.Headers, w.sendsToken(a.Step)), a.ID
	if a.Step == trace.StepAuthorize && a.State.Authorization != nil {
		params = parse.Query(a.State.Authorization.URL)
	}
	if a.Step != trace.StepCall {
		editStep(w, a.Step, params, headers, func(edit trace.Edit) { w.repeat(w.Attempt(id), edit) })
	} else if r := requestOf(a); r.Tool != "" {
		w.caller.composeTool(r, headers)
	} else {
		w.caller.composeMethod(r, headers)
	}
}

func editNext(w *workspace, step trace.Step) {
	var params parse.Fields
	for _, note := range w.Plan.Preview {
		if !speaksMCP(step) && !slices.Contains([]string{"GET", "POST", "or else", "open", "issuer", "read", "method", "tool"}, note.Name) {
			params = append(params, parse.Field{Name: note.Name, Value: note.Value})
		}
	}
	editStep(w, step, params, newHeaderForm(nil, w.sendsToken(step)), func(edit trace.Edit) {
		w.work(step.Title(), func(ctx context.Context) error { w.Walker.Edit(edit); return w.Walker.Step(ctx) })
	})
}

func editStep(w *workspace, step trace.Step, before parse.Fields, headers *headerForm, send func(trace.Edit)) {
	params := newChangeForm("parameter", "=", before)
	if step == trace.StepAuthorize { // The browser chooses its own headers.
		headers = nil
	}
	d := w.openDialog("Edit "+step.Title(), "send", slices.Concat(params.inputs, headers.fields())...)
	d.submit = func() error {
		edit, badHeader := headers.edit()
		changed, badParam := params.changes()
		if err := cmp.Or(badParam, badHeader); err != nil {
			return err
		}
		edit.Params = changed
		send(edit)
		return nil
	}
}

// paramsOf lists a request's parameters, from where a trace.Edit would change them.
func paramsOf(x *chain.Exchange) (params parse.Fields) {
	body, err := parse.Object(x.Body)
	switch {
	case x.Body == "":
		return parse.Query(x.URL)
	case err != nil:
		return parse.Form(x.Body)
	case x.RPC.Method != "":
		body = gjson.Parse(x.RPC.Params)
	}
	for name, value := range body.ForEach {
		params = append(params, parse.Field{Name: name.Str, Value: typed(value)})
	}
	return params
}
