package trace

import (
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
)

// maskEvent returns a copy of an event that is fit to be shared. The purpose is that of its exchange, if it has one.
func maskEvent(secrets *redact.Secrets, e Event, purpose Purpose) Event {
	e = rewritten(e, func(at place, text string) string { return maskByPlace(secrets, at, text) })
	switch {
	case e.Request != nil:
		maskRequest(secrets, e.Request)
	case e.Response != nil:
		maskResponse(secrets, e.Response, purpose)
	case e.Message != nil:
		e.Message.JSON = validText(secrets.MaskText(redact.Notification, e.Message.JSON))
	case e.Facts != nil && e.Facts.Client != nil:
		secrets.AddPublic(e.Facts.Client.ID)
	}
	// Any part of the event may hold a secret that another part has only just given away.
	return rewritten(e, func(at place, text string) string {
		if at.field.Tag.Get("mask") != "" {
			return text
		}
		return validText(secrets.Mask(text))
	})
}

// maskByPlace masks a text that is secret, or holds secrets, because of where it stands in an event.
func maskByPlace(secrets *redact.Secrets, at place, text string) string {
	if kind := at.field.Tag.Get("secret"); kind != "" {
		return secrets.AddCredential(kind, text)
	}
	switch {
	case is[parse.Field](at, "Value"), is[Note](at, "Value"):
		return secrets.MaskHeader(at.parent.FieldByName("Name").String(), text)
	case is[parse.JWT](at, "Claims"):
		return secrets.MaskDocument(redact.Claims, text)
	case is[Callback](at, "URL"), is[Redirect](at, "To") && at.parent.Interface().(Redirect).Reason == AtCallback:
		return secrets.MaskCallback(text)
	case is[Request](at, "URL") && at.parent.Interface().(Request).Purpose == ForCallback:
		return secrets.MaskCallback(text)
	case at.field.Name == "URL":
		return secrets.MaskText(redact.Reply, text)
	}
	return text
}

func maskRequest(secrets *redact.Secrets, r *Request) {
	if strings.Contains(r.Body, "grant_type=") || r.Purpose == ForToken || r.Purpose == ForRevoke {
		r.Body = secrets.MaskDocument(redact.TokenRequest, r.Body)
	} else {
		r.Body = secrets.MaskText(redact.Arguments, r.Body)
	}
	r.Body = validText(r.Body)
}

func maskResponse(secrets *redact.Secrets, r *Response, purpose Purpose) {
	succeeded := r.Status/100 == 2
	switch {
	case succeeded && purpose.asksForToken():
		r.Body = secrets.MaskDocument(redact.TokenReply, r.Body)
	case succeeded && purpose == ForRegister:
		r.Body = secrets.MaskDocument(redact.RegistrationReply, r.Body)
	case r.IsStream():
		r.Body = secrets.MaskText(redact.Stream, r.Body)
	case !succeeded || reportsError(r.Body):
		r.Body = secrets.MaskText(redact.Refusal, r.Body)
	default:
		r.Body = secrets.MaskText(redact.Reply, r.Body)
	}
	if succeeded && (purpose == ForResource || purpose == ForServer) {
		secrets.AddPublic(r.Body)
	}
	if utf8.ValidString(r.Body) {
		return
	}
	// No mask can see into compressed bytes, so those that may hold a secret are not kept.
	encoding := r.Headers.Get("Content-Encoding")
	if !purpose.asksForToken() && purpose != ForRegister && (encoding == "" || encoding == "gzip") {
		r.Binary = []byte(r.Body)
	}
	r.Body = validText(r.Body)
}

func (p Purpose) asksForToken() bool {
	return p == ForToken || p == AuditSetup || p == AuditVerifier || p == AuditCode || p == AuditRotation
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
