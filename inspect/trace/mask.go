package trace

import (
	"encoding/base64"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// maskEvent masks by field first, which also learns new secrets, and then by value.
// In userData, a tool's arguments or result, only unmistakable fields count.
func (s *Secrets) maskEvent(e Event, userData bool) Event {
	byField := func(text string, field reflect.StructField, parent reflect.Value) string {
		switch {
		case field.Tag.Get("secret") != "":
			return s.Add(field.Tag.Get("secret"), text)
		case parent.Type() == reflect.TypeFor[parse.Field]() && field.Name == "Value":
			text = s.maskHeader(parent.Field(0).String(), text)
		case userData && (field.Name == "Body" || field.Name == "JSON"):
			return s.maskMembers(text, s.addPossible)
		}
		return s.maskUserinfo(s.maskParameters(s.maskMembers(text, s.Add)))
	}
	byValue := func(text string, _ reflect.StructField, _ reflect.Value) string {
		return strings.ToValidUTF8(s.Mask(text), "\uFFFD")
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

// AddHeader registers a header that the user gave. All but the plainly public ones count as credentials.
func (s *Secrets) AddHeader(name, value string) {
	name = strings.ToLower(name)
	if !hasAnyPrefix(name, "accept", "content-", "host", "mcp-", "origin", "user-agent", "x-forwarded-") {
		s.mu.Lock()
		s.headers = append(s.headers, name)
		s.mu.Unlock()
		s.maskHeader(name, value)
	}
}

func (s *Secrets) maskHeader(name, value string) string {
	name = strings.ToLower(name)
	s.mu.Lock()
	given := slices.Contains(s.headers, name)
	s.mu.Unlock()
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
		return s.Add("header", value)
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
		s.Add("secret", parse.Unescape(password))
		return scheme + " " + s.Add("basic", credentials)
	}
	return scheme + " " + s.Add("token", strings.TrimSpace(credentials))
}

// secretKind names the secret that a JSON member or a parameter holds, or returns "".
func secretKind(name string, isParameter bool) string {
	switch strings.ToLower(strings.ReplaceAll(name, "_", "")) {
	case "accesstoken", "idtoken", "idtokenhint", "registrationaccesstoken", "clientassertion":
		return "token"
	case "refreshtoken":
		return "refresh"
	case "clientsecret", "password", "apikey":
		return "secret"
	case "codeverifier":
		return "verifier"
	case "code", "token", "key", "secret":
		if isParameter {
			return strings.ToLower(name)
		}
	}
	return ""
}

// maskMembers masks "name": "value" pairs. It scans rather than parses, so that malformed JSON is covered too.
func (s *Secrets) maskMembers(text string, add func(kind, value string) string) string {
	return replaceValues(text, `":`, func(nameEnd int) (start, end int, mask string) {
		kind := secretKind(nameBefore(text, nameEnd), false)
		if kind == "" {
			return 0, 0, ""
		}
		value := strings.TrimLeft(text[nameEnd+2:], " \t\r\n")
		if !strings.HasPrefix(value, `"`) {
			return 0, 0, ""
		}
		start = len(text) - len(value) + 1
		end = parse.StringEnd(text, start)
		return start, end, add(kind, gjson.Parse(`"`+text[start:end]+`"`).Str)
	})
}

// maskParameters masks name=value pairs of a form, or of a URL anywhere in the text.
func (s *Secrets) maskParameters(text string) string {
	return replaceValues(text, "=", func(nameEnd int) (start, end int, mask string) {
		name := nameBefore(text, nameEnd)
		kind, before := secretKind(name, true), nameEnd-len(name)-1
		if kind == "" || before >= 0 && !strings.ContainsRune("?&#;", rune(text[before])) {
			return 0, 0, ""
		}
		start, end = nameEnd+1, len(text)
		if n := strings.IndexAny(text[start:], "&#\"'<>\\ \t\r\n"); n >= 0 {
			end = start + n
		}
		return start, end, s.Add(kind, parse.Unescape(text[start:end]))
	})
}

func (s *Secrets) maskUserinfo(text string) string {
	return replaceValues(text, "://", func(schemeEnd int) (start, end int, mask string) {
		authority := text[schemeEnd+3:]
		if n := strings.IndexAny(authority, "/?#\"' \t\r\n"); n >= 0 {
			authority = authority[:n]
		}
		colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
		if colon < 0 || at < colon {
			return 0, 0, ""
		}
		return schemeEnd + 3 + colon + 1, schemeEnd + 3 + at, s.Add("secret", parse.Unescape(authority[colon+1:at]))
	})
}

// replaceValues asks find about each occurrence of the anchor, and replaces the span that it names.
func replaceValues(text, anchor string, find func(at int) (start, end int, mask string)) string {
	var out strings.Builder
	copied := 0
	for at := 0; ; {
		next := strings.Index(text[at:], anchor)
		if next < 0 {
			break
		}
		start, end, mask := find(at + next)
		if at += next + len(anchor); mask != "" {
			out.WriteString(text[copied:start])
			out.WriteString(mask)
			copied, at = end, end
		}
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

// nameBefore returns the name that ends at end, or "" if it cannot be a secret's.
func nameBefore(text string, end int) string {
	start := end
	for start > 0 && isNameByte(text[start-1]) {
		start--
	}
	if end-start > len("registration_access_token") {
		return ""
	}
	return text[start:end]
}

func isNameByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}

func hasAnySuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(p string) bool { return strings.HasSuffix(s, p) })
}
