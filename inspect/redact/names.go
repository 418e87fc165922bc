package redact

import (
	"slices"
	"strings"
	"unicode"
)

// commonWords are the words that the protocols and JSON themselves use, and the usual placeholders for a secret.
const commonWords = `true false null undefined test dummy example sample changeme placeholder password required
	jsonrpc method params result error message resultType complete input_required isError structuredContent
	mcp/www_authenticate server/discover initialize notifications/initialized notifications/progress notifications/cancelled
	notifications/message tools/list tools/call resources/list resources/read prompts/list prompts/get elicitation/create
	name arguments description inputSchema outputSchema properties annotations readOnlyHint destructiveHint securitySchemes
	scopes oauth2 noauth nextCursor cursor protocolVersion supportedVersions capabilities _meta progressToken instructions
	io.modelcontextprotocol/serverInfo 2026-07-28 2025-11-25 2025-06-18 2025-03-26 2024-11-05
	-32700 -32600 -32601 -32602 -32603 -32000 -32001 -32002 -32020 -32021 -32022
	data event retry endpoint type text object string application/json text/event-stream application/x-www-form-urlencoded
	Content-Type content-type Location Authorization WWW-Authenticate Www-Authenticate Mcp-Session-Id Bearer bearer Basic
	realm resource_metadata invalid_token insufficient_scope error_description issuer authorization_servers
	authorization_code access_token refresh_token client_secret client_id redirect_uri state code_verifier offline_access`

// Kinds of mask that more than one file gives.
const (
	kindToken   = "token"
	kindSecret  = "secret"
	kindKey     = "key"
	kindPrivate = "private" // not known to be harmless
)

// naming is what the name of a member, a parameter or a header says about its value.
type naming struct {
	kind  string // empty if the name is no secret's
	vague bool   // ordinary data has this name too
}

const longestName = 64

// secretEndings are the last words of names that hold a secret. The first that fits decides.
var secretEndings = []struct {
	words []string
	naming
}{
	{[]string{"progresstoken", "idempotencykey", "publickey"}, naming{}},
	{[]string{"refreshtoken"}, naming{kind: "refresh"}},
	{[]string{"codeverifier"}, naming{kind: "verifier"}},
	{[]string{"token", "tokenhint", "assertion", "jwt", "bearer", "authorization"}, naming{kind: kindToken}},
	{[]string{"apikey", "accesskey", "privatekey", "credential", "pwd", "connectionstring"}, naming{kind: kindSecret}},
	{[]string{"cookie"}, naming{kind: "cookie"}},
	{[]string{"loginhint"}, naming{kind: kindPrivate}},
	{[]string{"key", "auth", "signature", "sig"}, naming{kind: kindKey, vague: true}},
}

// nameOf reads a name in any case and with any separators.
func nameOf(name string) naming {
	if len(name) < 3 || len(name) > longestName {
		return naming{}
	}
	letters := make([]byte, 0, longestName)
	for _, c := range []byte(name) {
		if isLetter(c) {
			letters = append(letters, c|0x20)
		}
	}
	plain := strings.TrimSuffix(string(letters), "s")
	switch {
	case strings.HasPrefix(plain, "invalid"): // An error code, such as invalid_token.
		return naming{}
	case strings.Contains(plain, "passw"), strings.Contains(plain, "passphrase"), strings.Contains(plain, "secret") && !strings.Contains(plain, "secretar"):
		return naming{kind: kindSecret}
	case plain == "pas", plain == "pin", plain == "otp", plain == "passcode":
		return naming{kind: kindSecret}
	}
	for _, ending := range secretEndings {
		for _, word := range ending.words {
			if strings.HasSuffix(plain, word) {
				return ending.naming
			}
		}
	}
	return naming{}
}

// recentNames remembers what nameOf said. A large result repeats a few names millions of times.
type recentNames [256]struct {
	name string
	naming
}

func (r *recentNames) lookUp(name string) naming {
	if name == "" {
		return naming{}
	}
	slot := &r[byte(len(name))*31+name[0]*7+name[len(name)-1]]
	if slot.name != name {
		slot.name, slot.naming = name, nameOf(name)
	}
	return slot.naming
}

// parameterName is nameOf for a query or a form, where a vague name is a secret's too, and so is OAuth's code.
func parameterName(name string) naming {
	if name == "code" {
		return naming{kind: "code"}
	}
	return naming{kind: nameOf(name).kind}
}

// namesCredential reports whether a header or a cookie that the user gave is, by its name, a way to log in.
func namesCredential(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	hasLoginWord := slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"auth", "pass", "session", "sessionid", "sid", "token", "jwt", "csrf", "xsrf"}, word)
	})
	return hasLoginWord || nameOf(name).kind != ""
}

// looksLikeKey reports whether a value could be random: long and unbroken, and more than words joined by punctuation.
func looksLikeKey(value string) bool {
	if len(value) < longCredential || strings.Contains(value, " ") || strings.Contains(value, "://") {
		return false
	}
	if strings.Trim(value, "0123456789abcdefABCDEF-") == "" {
		return true
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if isJumble(word) {
			return true
		}
	}
	return false
}

// isJumble reports whether a word is too long to be one, or switches between letters, capitals and digits more than names do.
func isJumble(word string) bool {
	const longestWord, usualRun = 20, 3
	switches := 0
	for i := 1; i < len(word); i++ {
		before, here := rune(word[i-1]), rune(word[i])
		if unicode.IsDigit(before) != unicode.IsDigit(here) || unicode.IsLower(before) && unicode.IsUpper(here) {
			switches++
		}
	}
	return len(word) >= longestWord || switches >= 3 && len(word) <= 2*usualRun*switches
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isWordByte(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' || c == '_' }
