package redact

import (
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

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
	e = rewritten(e, s.maskByPlace)
	switch {
	case e.Request != nil:
		s.maskRequest(e.Request)
	case e.Response != nil:
		s.maskResponse(e.Response, purpose)
	case e.Message != nil:
		e.Message.JSON = validText(s.MaskText(Notification, e.Message.JSON))
	case e.Facts != nil && e.Facts.Client != nil:
		s.AddPublic(e.Facts.Client.ID)
	}
	// Any part of the event may hold a secret that another part has only just given away.
	return rewritten(e, func(at place, text string) string {
		switch at.field.Tag.Get("mask") {
		case "":
			return validText(s.Mask(text))
		case "known":
			return validText(s.maskKnown(text))
		}
		return text
	})
}

// maskByPlace masks a text that is secret, or holds secrets, because of where it stands in an event.
func (s *Secrets) maskByPlace(at place, text string) string {
	if kind := at.field.Tag.Get("secret"); kind != "" {
		return s.AddCredential(kind, text)
	}
	switch {
	case is[parse.Field](at, "Value"), is[trace.Note](at, "Value"):
		return s.MaskHeader(at.parent.FieldByName("Name").String(), text)
	case is[parse.JWT](at, "Claims"):
		return s.MaskDocument(Claims, text)
	case is[trace.Callback](at, "URL"), is[trace.Redirect](at, "To") && at.parent.Interface().(trace.Redirect).Reason == trace.AtCallback,
		is[trace.Request](at, "URL") && at.parent.Interface().(trace.Request).Purpose == trace.ForCallback:
		return s.MaskCallback(text)
	case at.field.Name == "URL":
		return s.MaskText(Reply, text)
	}
	return text
}

func (s *Secrets) maskRequest(r *trace.Request) {
	if strings.Contains(r.Body, "grant_type=") || r.Purpose.Plain() == trace.ForToken || r.Purpose == trace.ForRevoke {
		r.Body = s.MaskDocument(TokenRequest, r.Body)
	} else {
		r.Body = s.MaskText(Arguments, r.Body)
	}
	r.Body = validText(r.Body)
}

var loginPurposes = []trace.Purpose{
	trace.ForRegister, trace.ForToken, trace.ForExchange, trace.AuditSetup, trace.AuditVerifier, trace.AuditCode, trace.AuditRotation, trace.AuditOtherResource,
	trace.ProbeDeadRefresh, trace.ProbeSpentRefresh, trace.ProbeDeadClient,
}

func (s *Secrets) maskResponse(r *trace.Response, purpose trace.Purpose) {
	succeeded := r.Status/100 == 2
	ofLogin := slices.Contains(loginPurposes, purpose)
	switch {
	case ofLogin && !succeeded:
		r.Body = s.MaskDocument(ErrorReply, r.Body)
	case purpose == trace.ForRegister:
		r.Body = s.MaskDocument(RegistrationReply, r.Body)
	case ofLogin:
		r.Body = s.MaskDocument(TokenReply, r.Body)
	case r.IsStream():
		r.Body = s.MaskText(Stream, r.Body)
	default:
		r.Body = s.MaskText(Reply, r.Body)
	}
	if succeeded && slices.Contains([]trace.Purpose{trace.ForResource, trace.ForServer, trace.SampleResource, trace.SampleServer}, purpose) {
		s.AddPublic(r.Body)
	}
	if utf8.ValidString(r.Body) {
		return
	}
	// No mask can see into compressed bytes, so those that may hold a secret are not kept.
	encoding := r.Headers.Get("Content-Encoding")
	if !ofLogin && (encoding == "" || encoding == "gzip") {
		r.Binary = []byte(r.Body)
	}
	r.Body = validText(r.Body)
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
