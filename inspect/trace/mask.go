package trace

import (
	"encoding/base64"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpwalk/inspect/parse"
)

// maskEvent masks by field first, which also learns new secrets, and then by value.
// In userData, a tool's arguments or result, only unmistakable fields count.
func (s *Secrets) maskEvent(e Event, userData bool) Event {
	named, inUserData := s.addLikely, s.addIfRandom
	switch {
	case e.Request != nil:
		inUserData = s.addPossible
	case e.Start == nil && e.Response == nil && e.Facts == nil:
		named = s.addHere // our own words may quote a tool's, which must teach nothing
	}
	byField := func(text string, field reflect.StructField, parent reflect.Value) string {
		switch {
		case field.Tag.Get("secret") != "":
			return s.Add(field.Tag.Get("secret"), text)
		case parent.Type() == reflect.TypeFor[parse.Field]() && field.Name == "Value":
			text = s.maskHeader(parent.Field(0).String(), text)
		case parent.Type() == reflect.TypeFor[Note]() && field.Name == "Value":
			if kind, _ := secretKind(parent.Field(0).String()); kind != "" {
				return s.addLikely(kind, text)
			}
		case userData && (field.Name == "Body" || field.Name == "JSON"):
			return maskMembers(text, inUserData)
		}
		return maskUserinfo(maskParameters(maskMembers(text, named), named), named)
	}
	byValue := func(text string, field reflect.StructField, _ reflect.Value) string {
		text = s.Mask(text)
		if isStream := e.Response != nil && field.Name == "Body" && e.Response.IsStream(); isStream || e.Message != nil {
			text = s.maskPieces(text, isStream)
		} else if e.Finding != nil || e.Response != nil && (!userData || reportsError(text)) {
			text = s.maskClipped(text)
		}
		if utf8.ValidString(text) { // much quicker than the repair
			return text
		}
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	event := reflect.ValueOf(&e).Elem()
	rewrite(event, reflect.StructField{}, event, byField)
	rewrite(event, reflect.StructField{}, event, byValue)
	return e
}

// rewrite changes every string under v, copying what it points to. Reflection
// means that a field added to an event later cannot be forgotten.
func rewrite(v reflect.Value, field reflect.StructField, parent reflect.Value, change func(string, reflect.StructField, reflect.Value) string) {
	switch {
	case !v.CanSet() || v.IsZero():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(change(v.String(), field, parent))
	case v.Kind() == reflect.Pointer:
		clone := reflect.New(v.Type().Elem())
		clone.Elem().Set(v.Elem())
		v.Set(clone)
		rewrite(clone.Elem(), field, parent, change)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			rewrite(v.Index(i), field, parent, change)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			rewrite(v.Field(i), v.Type().Field(i), v, change)
		}
	}
}

// IsCredential reports whether a header that the user gave counts as one. All but the plainly public ones do.
func IsCredential(name string) bool {
	public := strings.Fields("accept accept-encoding accept-language content-type host origin user-agent mcp-method mcp-name " +
		"mcp-protocol-version mcp-session-id x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-proto")
	return !slices.Contains(public, strings.ToLower(name))
}

// AddHeader registers a header that the user gave.
func (s *Secrets) AddHeader(name, value string) {
	if name = strings.ToLower(name); IsCredential(name) {
		s.mu.Lock()
		if s.headers == nil {
			s.headers = map[string]bool{}
		}
		s.headers[name] = true
		s.mu.Unlock()
		s.maskHeader(name, value)
	}
}

// AddURL registers what looks like a key in the query or the path of a URL that the user gave.
func (s *Secrets) AddURL(url string) {
	for _, param := range parse.Query(url) {
		if hasAnySuffix(strings.ToLower(param.Name), "token", "key", "secret", "password", "auth", "sig", "signature") || isJumble(param.Value, 16) {
			s.addPossible("key", param.Value)
		}
	}
	for segment := range strings.SplitSeq(parse.URL(url).Path, "/") {
		if isJumble(segment, 24) {
			s.Add("key", segment)
		}
	}
}

// isJumble spares names and UUIDs, which have one case, or no digit.
func isJumble(value string, shortest int) bool {
	return len(value) >= shortest && looksRandom(value) && strings.ContainsAny(value, "0123456789") && value != strings.ToLower(value) && value != strings.ToUpper(value)
}

func (s *Secrets) maskHeader(name, value string) string {
	name = strings.ToLower(name)
	s.mu.RLock()
	given := s.headers[name]
	s.mu.RUnlock()
	switch {
	case name == "cookie":
		cookies := strings.Split(value, ";")
		for i, cookie := range cookies {
			cookies[i] = s.maskCookie(cookie)
		}
		return strings.Join(cookies, ";")
	case name == "set-cookie":
		end := strings.IndexByte(value+";", ';')
		return s.maskCookie(value[:end]) + value[end:]
	case strings.HasSuffix(name, "authorization"):
		return s.maskCredentials(value)
	case hasAnySuffix(name, "token", "secret", "password", "api-key", "apikey", "api_key", "assertion"):
		return s.addLikely("header", value)
	case given:
		return s.addPossible("header", value)
	}
	return value
}

func (s *Secrets) maskCookie(cookie string) string {
	name, value, ok := strings.Cut(cookie, "=")
	if !ok {
		return s.addPossible("cookie", cookie)
	}
	return name + "=" + s.addPossible("cookie", strings.Trim(value, `"`))
}

func (s *Secrets) maskCredentials(value string) string {
	scheme, credentials, ok := strings.Cut(value, " ")
	if !ok {
		return s.Add("token", value)
	}
	if pair, err := base64.StdEncoding.DecodeString(credentials); err == nil && strings.EqualFold(scheme, "Basic") {
		_, password, _ := strings.Cut(string(pair), ":")
		s.Add("secret", parse.Unescape(password)) // OAuth encodes it first, and others do not
		s.Add("secret", password)
		return scheme + " " + s.Add("basic", credentials)
	}
	return scheme + " " + s.Add("token", strings.TrimSpace(credentials))
}

func hasAnySuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(p string) bool { return strings.HasSuffix(s, p) })
}
