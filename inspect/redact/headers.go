package redact

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"mcpwalk/inspect/parse"
)

// IsPublicHeader reports whether a header that the user gave plainly holds no credential.
func IsPublicHeader(name string) bool {
	public := strings.Fields("accept accept-encoding accept-language content-type host origin user-agent mcp-method mcp-name " +
		"mcp-protocol-version mcp-session-id x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-proto")
	return slices.Contains(public, strings.ToLower(name))
}

// AddHeader registers a header that the user gave. Any such header may be a credential.
func (s *Secrets) AddHeader(name, value string) {
	if IsPublicHeader(name) {
		return
	}
	s.userHeaders.Store(strings.ToLower(name), true)
	s.MaskHeader(name, value)
}

// AddURL registers what looks like a key in the query or the path of a URL that the user gave.
func (s *Secrets) AddURL(url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.origins += parse.Origin(url) + " "
	for _, param := range parse.Query(url) {
		switch {
		case namesCredential(param.Name):
			s.add(kindKey, param.Value, credential)
		case parameterName(param.Name).appliesTo(param.Value), looksLikeKey(param.Value):
			s.add(kindKey, param.Value, secret)
		case param.Value == "" && looksLikeKey(param.Name):
			s.add(kindKey, param.Name, secret)
		}
	}
	for segment := range strings.SplitSeq(parse.URL(url).Path, "/") {
		if looksLikeKey(segment) {
			s.add(kindKey, segment, secret)
		}
	}
}

// MaskHeader masks a header's value for the record.
func (s *Secrets) MaskHeader(name, value string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	lower := strings.ToLower(name)
	_, given := s.userHeaders.Load(lower)
	switch {
	case lower == "cookie":
		cookies := strings.Split(value, ";")
		for i, cookie := range cookies {
			cookies[i] = s.maskCookie(cookie, given)
		}
		return strings.Join(cookies, ";")
	case lower == "set-cookie":
		end := strings.IndexByte(value+";", ';')
		return s.maskCookie(value[:end], false) + s.maskKept(value[end:])
	case strings.HasSuffix(lower, "authorization"):
		return s.maskAuthorization(value)
	case lower == "dpop":
		return s.add("proof", value, secret)
	case given && namesCredential(name):
		return s.addWithParts(kindHeader, value, credential)
	case given, nameOf(name).appliesTo(value) && !strings.HasPrefix(lower, "access-control-"):
		return s.addWithParts(kindHeader, value, possible)
	}
	return s.passFor(Reply, value).run(value)
}

// maskKept is for the parts of a header that are kept, such as a cookie's name or path, where a server may still repeat a secret.
func (s *Secrets) maskKept(part string) string { return s.passFor(Commentary, part).run(part) }

// maskCookie masks name=value. Only a cookie that the user gave can be a credential of the login.
func (s *Secrets) maskCookie(cookie string, given bool) string {
	name, value, hasName := strings.Cut(cookie, "=")
	isPaddedKey := strings.Trim(value, "=") == "" && looksLikeKey(name)
	if !hasName || isPaddedKey {
		return s.add("cookie", cookie, possible)
	}
	sure := possible
	lower := strings.ToLower(name)
	isSessionID := strings.Contains(lower, "sess") && strings.HasSuffix(lower, "id")
	if given && (isSessionID || namesCredential(name)) {
		sure = credential
	}
	value = strings.Trim(value, `"`)
	s.add("cookie", parse.Unescape(value), sure)
	return s.maskKept(name) + "=" + s.add("cookie", value, sure)
}

func (s *Secrets) maskAuthorization(value string) string {
	scheme, credentials, hasScheme := strings.Cut(value, " ")
	if !hasScheme || looksLikeKey(scheme) {
		return s.addWithParts(kindToken, value, credential)
	}
	credentials = strings.TrimSpace(credentials)
	pair, err := base64.StdEncoding.DecodeString(credentials)
	if err != nil || !strings.EqualFold(scheme, "Basic") {
		return s.maskKept(scheme) + " " + s.addWithParts(kindToken, credentials, credential)
	}
	user, password, _ := strings.Cut(string(pair), ":")
	password = cmp.Or(password, user)                       // Some APIs take their key as the user's name.
	s.add(kindSecret, parse.Unescape(password), credential) // OAuth encodes it first, and others do not.
	s.add(kindSecret, password, credential)
	return s.maskKept(scheme) + " " + s.add("basic", credentials, credential)
}

// addWithParts also registers the parts of a value such as "Bearer K" or "id=1; key=K", since a server may echo K alone.
func (s *Secrets) addWithParts(kind, value string, sure certainty) string {
	parts := strings.FieldsFunc(value, isSeparator)
	for i, part := range parts {
		// The last part is what a scheme or a name introduces. Any other must look the part.
		if part != value && (i == len(parts)-1 || looksLikeKey(part)) {
			s.add(kind, part, sure)
		}
	}
	return s.add(kind, value, sure)
}

func isSeparator(r rune) bool { return r <= ' ' || strings.ContainsRune(`,;:="'<>{}[]`, r) }
