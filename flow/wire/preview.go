package wire

import (
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Preview lists the values whose origins a request knows. Requests after the first are alternatives to it.
func Preview(requests ...Request) (notes []trace.Note) {
	for i, r := range requests {
		for _, origin := range r.Origins {
			note := trace.Note{Name: origin.Name, Value: r.valueOf(origin.Name), From: origin.Value}
			if i > 0 {
				note.Name = "or else"
			}
			if note.Value != "" {
				notes = append(notes, note)
			}
		}
		dpop, isDPoP := r.Credential.(DPoP)
		if isDPoP {
			notes = append(notes, trace.Note{Name: "proof", Value: "DPoP, " + dpop.Key.Algorithm, From: "signed anew for each request"})
		}
	}
	return notes
}

func (r Request) valueOf(name string) string {
	headers := r.Headers
	if r.Credential != nil {
		headers = headers.With(r.Credential.Present(Hop{Method: r.Method, URL: r.URL})...)
	}
	switch {
	case name == r.Method:
		return r.URL
	case headers.Has(name):
		return headers.Get(name)
	case r.Headers.Get("Content-Type") == Form:
		return parse.Form(r.Body).Get(name)
	}
	member := gjson.Get(r.Body, name)
	if member.IsArray() {
		return strings.Join(parse.Strings(member), " ")
	}
	return member.String()
}

// Fields returns the names and values of parameters, without their origins.
func Fields(params []trace.Note) (fields parse.Fields) {
	for _, param := range params {
		fields = append(fields, parse.Field{Name: param.Name, Value: param.Value})
	}
	return fields
}
