package redact

import (
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Log is a log with the table of the secrets that its masks stand for.
type Log struct {
	trace.Log
	Secrets Secrets
}

// MaskData returns a copy of a call's or a list's data in which only long credentials of the login are masked.
func (s *Secrets) MaskData(data trace.Verbatim) *trace.Verbatim {
	withheld := false
	request := rewritten(data.Request, func(_ place, text string) string { return s.MaskCredentials(text) })
	data.Request = parse.Message{}
	data = rewritten(data, func(_ place, text string) string {
		masked := s.MaskCredentials(text)
		withheld = withheld || masked != text
		return validText(masked)
	})
	data.Request, data.Withheld = request, withheld
	return &data
}

// MaskEvent returns a copy of an event that is fit to be shared. The purpose is that of its exchange, if it has one.
func (s *Secrets) MaskEvent(e trace.Event, purpose trace.Purpose) trace.Event {
	e = rewritten(e, func(at place, text string) string { return maskByPlace(s, at, text) })
	switch {
	case e.Request != nil:
		maskRequest(s, e.Request)
	case e.Response != nil:
		maskResponse(s, e.Response, purpose)
	case e.Message != nil:
		e.Message.JSON = validText(s.MaskText(Notification, e.Message.JSON))
	case e.Facts != nil && e.Facts.Client != nil:
		s.AddPublic(e.Facts.Client.ID)
	}
	// Any part of the event may hold a secret that another part has only just given away.
	return rewritten(e, func(at place, text string) string {
		if at.field.Tag.Get("mask") != "" {
			return text
		}
		return validText(s.Mask(text))
	})
}

// maskByPlace masks a text that is secret, or holds secrets, because of where it stands in an event.
func maskByPlace(secrets *Secrets, at place, text string) string {
	if kind := at.field.Tag.Get("secret"); kind != "" {
		return secrets.AddCredential(kind, text)
	}
	switch {
	case is[parse.Field](at, "Value"), is[trace.Note](at, "Value"):
		return secrets.MaskHeader(at.parent.FieldByName("Name").String(), text)
	case is[parse.JWT](at, "Claims"):
		return secrets.MaskDocument(Claims, text)
	case is[trace.Callback](at, "URL"), is[trace.Redirect](at, "To") && at.parent.Interface().(trace.Redirect).Reason == trace.AtCallback:
		return secrets.MaskCallback(text)
	case is[trace.Request](at, "URL") && at.parent.Interface().(trace.Request).Purpose == trace.ForCallback:
		return secrets.MaskCallback(text)
	case at.field.Name == "URL":
		return secrets.MaskText(Reply, text)
	}
	return text
}

func maskRequest(secrets *Secrets, r *trace.Request) {
	if strings.Contains(r.Body, "grant_type=") || r.Purpose == trace.ForToken || r.Purpose == trace.ForRevoke {
		r.Body = secrets.MaskDocument(TokenRequest, r.Body)
	} else {
		r.Body = secrets.MaskText(Arguments, r.Body)
	}
	r.Body = validText(r.Body)
}

func maskResponse(secrets *Secrets, r *trace.Response, purpose trace.Purpose) {
	succeeded := r.Status/100 == 2
	switch {
	case succeeded && asksForToken(purpose):
		r.Body = secrets.MaskDocument(TokenReply, r.Body)
	case succeeded && purpose == trace.ForRegister:
		r.Body = secrets.MaskDocument(RegistrationReply, r.Body)
	case r.IsStream():
		r.Body = secrets.MaskText(Stream, r.Body)
	case !succeeded || reportsError(r.Body):
		r.Body = secrets.MaskText(Refusal, r.Body)
	default:
		r.Body = secrets.MaskText(Reply, r.Body)
	}
	if succeeded && (purpose == trace.ForResource || purpose == trace.ForServer) {
		secrets.AddPublic(r.Body)
	}
	if utf8.ValidString(r.Body) {
		return
	}
	// No mask can see into compressed bytes, so those that may hold a secret are not kept.
	encoding := r.Headers.Get("Content-Encoding")
	if !asksForToken(purpose) && purpose != trace.ForRegister && (encoding == "" || encoding == "gzip") {
		r.Binary = []byte(r.Body)
	}
	r.Body = validText(r.Body)
}

func asksForToken(p trace.Purpose) bool {
	return p == trace.ForToken || p == trace.AuditSetup || p == trace.AuditVerifier || p == trace.AuditCode || p == trace.AuditRotation
}

func reportsError(reply string) bool {
	const longestError = 64 << 10
	return len(reply) <= longestError && (gjson.Get(reply, "result.isError").Bool() || gjson.Get(reply, "error").Exists())
}

func validText(text string) string {
	if utf8.ValidString(text) { // This is much quicker than the repair.
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// place is where a string stands: in which field of which struct.
type place struct {
	field  reflect.StructField
	parent reflect.Value
}

func is[Struct any](at place, field string) bool {
	return at.field.Name == field && at.parent.Type() == reflect.TypeFor[Struct]()
}

// rewritten returns a deep copy with every string changed. Reflection means that a field which is added later cannot be forgotten.
func rewritten[T any](value T, change func(place, string) string) T {
	rewrite(reflect.ValueOf(&value).Elem(), place{}, change)
	return value
}

func rewrite(v reflect.Value, at place, change func(place, string) string) {
	switch {
	case !v.CanSet() || v.IsZero() || v.Type() == reflect.TypeFor[[]byte]():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(change(at, v.String()))
	case v.Kind() == reflect.Pointer:
		clone := reflect.New(v.Type().Elem())
		clone.Elem().Set(v.Elem())
		v.Set(clone)
		rewrite(clone.Elem(), at, change)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			rewrite(v.Index(i), at, change)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			rewrite(v.Field(i), place{v.Type().Field(i), v}, change)
		}
	}
}
