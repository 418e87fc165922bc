package chain

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/trace"
)

// MadeCall is a request that the user made, in the form in which it can be kept and made again.
type MadeCall struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"` // without what mcpwalk adds to _meta

	Ending   trace.Ending `json:"-"`
	LoggedIn bool         `json:"-"` // it carried a token from a login, and not one that the user gave
	Scopes   []string     `json:"-"` // what that login asked for
}

// MadeCalls lists the user's requests that were answered, in order. It reads the record, so secrets stay masked.
// It leaves out a failure that a later attempt has got past, such as one during a restart of the server.
func (w *Walk) MadeCalls() (calls []MadeCall) {
	for _, a := range w.Attempts {
		if !a.IsUsersCall() || a.Call == nil || a.Outcome == trace.Deferred || a.Login != w.login {
			continue
		}
		first := a.sender().Exchanges[0]
		if first.Response.Status == 0 || a.Superseded && a.Outcome == trace.Failed {
			continue
		}
		made := MadeCall{Method: first.RPC.Method, Params: json.RawMessage(a.UsersParams(first.RPC.Params)), Ending: a.Call.Ending}
		if token := a.State.Token; token != nil && token.Source != trace.FromUser && first.Headers.Has("Authorization") {
			made.LoggedIn, made.Scopes = true, token.AskedFor()
		}
		calls = append(calls, made)
	}
	return calls
}

// sender is the attempt that sent the call: this one, unless it only goes on with a task.
func (a *Attempt) sender() *Attempt {
	if a.Task == nil {
		return a
	}
	return a.Task.sender
}

// UsersParams takes what mcpwalk has added to _meta out of the params of the attempt's call.
func (a *Attempt) UsersParams(params string) string {
	declares := slices.ContainsFunc(a.sender().Notes, func(note trace.Note) bool { return note.Name == NoteOwnCapabilities })
	var members, meta []string
	for name, value := range gjson.Parse(params).ForEach {
		if name.Type == gjson.String && name.Str != "_meta" {
			members = append(members, name.Raw+":"+value.Raw)
		}
	}
	for name, value := range gjson.Get(params, "_meta").ForEach {
		isOurs := name.Str == "progressToken" || strings.HasPrefix(name.Str, "io.modelcontextprotocol/")
		if name.Type == gjson.String && (!isOurs || declares && name.Str == CapabilitiesKey) {
			meta = append(meta, name.Raw+":"+value.Raw)
		}
	}
	if meta != nil {
		members = append(members, `"_meta":`+objectOf(meta))
	}
	return objectOf(members)
}
