package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// commonWords are the words that the protocols and JSON themselves use, and the usual placeholders for a secret.
const commonWords = `true false null undefined test dummy example sample changeme placeholder password required none basic
	jsonrpc method params result error message resultType complete input_required isError structuredContent
	mcp/www_authenticate server/discover initialize notifications/initialized notifications/progress notifications/cancelled
	notifications/message tools/list tools/call resources/list resources/read prompts/list prompts/get elicitation/create
	resources/templates/list completion/complete
	name arguments description inputSchema outputSchema properties annotations readOnlyHint destructiveHint securitySchemes
	scopes oauth2 noauth nextCursor cursor protocolVersion supportedVersions capabilities _meta progressToken instructions
	io.modelcontextprotocol/serverInfo 2026-07-28 2025-11-25 2025-06-18 2025-03-26 2024-11-05
	-32700 -32600 -32601 -32602 -32603 -32000 -32001 -32002 -32020 -32021 -32022
	data event retry endpoint type text object string application/json text/event-stream application/x-www-form-urlencoded
	Content-Type content-type Location Authorization WWW-Authenticate Www-Authenticate Mcp-Session-Id Bearer bearer Basic DPoP
	realm resource_metadata invalid_token insufficient_scope error_description issuer authorization_servers
	authorization_code access_token refresh_token client_secret client_id redirect_uri state code_verifier offline_access`

// Kinds of mask that more than one file gives.
const (
	kindToken   = "token"
	kindSecret  = "secret"
	kindHeader  = "header"
	kindKey     = "key"
	kindPrivate = "private" // not known to be harmless
)

// naming is what the name of a member, a parameter or a header says about its value.
type naming struct {
	kind  string // empty if the name is no secret's
	vague bool   // ordinary data has this name too, so only a value that looks random counts
	bare  bool   // the name is just "key", so any single word counts too
}

func (n naming) appliesTo(value string) bool {
	if n.kind == "" || value == "" {
		return false
	}
	return !n.vague || looksLikeKey(value) || n.bare && !strings.Contains(value, " ") && !ticket().MatchString(value)
}

// limit keeps a word that only a vague name has made a secret from being sought as surely as a real one.
func (n naming) limit(sure certainty, value string) certainty {
	if n.vague && !looksLikeKey(value) {
		return min(sure, possible)
	}
	return sure
}

// ticket matches the key of an issue in a tracker.
var ticket = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z]{2,10}-\d{1,6}$`) })

const longestName = 64

// nameOf reads a name in any case and with any separators.
func nameOf(name string) naming {
	if len(name) < 3 || len(name) > longestName {
		return naming{}
	}
	rest, last := cutLastWord(name)
	switch last {
	case "value", "raw", "text", "data", "json", "pem", "hex", "base", "b": // These give only the form, as in key_b64.
		return nameOf(rest)
	case "pass", "pw", "pat", "pin", "otp": // These end harmless words too, such as bypass.
		return naming{kind: kindSecret}
	}
	letters := make([]byte, 0, longestName)
	for _, c := range []byte(name) {
		if isLetter(c) {
			letters = append(letters, c|0x20)
		}
	}
	plain := strings.TrimSuffix(string(letters), "s")
	has := func(part string) bool { return strings.Contains(plain, part) }
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(plain, ending) })
	}
	switch {
	case strings.HasPrefix(plain, "invalid"), endsIn("progresstoken", "idempotencykey", "publickey"):
		return naming{}
	case has("passw"), has("passphrase"), has("privatekey"), has("secret") && !has("secretar"),
		endsIn("apikey", "accesskey", "authkey", "appkey", "masterkey", "sessionkey", "subscriptionkey", "licensekey",
			"encryptionkey", "signingkey", "sshkey", "credential", "pwd", "passcode", "connectionstring"),
		has("mnemonic"), endsIn("seedphrase", "seedword", "recoveryphrase", "recoverycode", "backupcode"):
		return naming{kind: kindSecret}
	case endsIn("refreshtoken"):
		return naming{kind: "refresh"}
	case endsIn("codeverifier"):
		return naming{kind: "verifier"}
	case endsIn("token", "tokenhint", "assertion", "jwt", "bearer", "authorization"),
		plain == "auth", endsIn("basicauth", "proxyauth", "httpauth"):
		return naming{kind: kindToken}
	case endsIn("cookie"):
		return naming{kind: "cookie"}
	case endsIn("loginhint"):
		return naming{kind: kindPrivate}
	case endsIn("key", "auth", "signature", "sig"):
		return naming{kind: kindKey, vague: true, bare: strings.EqualFold(name, "key")}
	case has("token"), has("key"): // Only the value tells token_prod from token_type.
		return naming{kind: kindSecret, vague: true}
	}
	return naming{}
}

// cutLastWord cuts a name in snake, kebab or camel case. The word is in lower case, without digits.
func cutLastWord(name string) (rest, word string) {
	end := strings.LastIndexFunc(name, unicode.IsLetter) + 1
	start := end
	for start > 0 && isLetter(name[start-1]) {
		start--
		if start > 0 && unicode.IsUpper(rune(name[start])) && unicode.IsLower(rune(name[start-1])) {
			break
		}
	}
	return name[:start], strings.ToLower(name[start:end])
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

// parameterName is nameOf for a query or a form, where any key is secret, and so is OAuth's code.
func parameterName(name string) naming {
	if name == "code" {
		return naming{kind: "code"}
	}
	named := nameOf(name)
	named.vague = named.vague && named.kind != kindKey
	return named
}

// namesCredential tells a way to log in, such as X-Auth-Key, from an identifier, such as X-Auth-User or X-Project-Key.
func namesCredential(name string) bool {
	switch _, last := cutLastWord(name); last {
	case "auth", "session", "sid", "csrf", "xsrf":
		return true
	case "id", "name":
		return false
	}
	named := nameOf(name)
	return name == "key" || named.kind != "" && named.kind != kindPrivate && !named.vague
}

// complaint matches a phrase such as "has expired". With one word that is not listed, it could be a passphrase.
var complaint = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^((an?|the|this|is|was|has|be|been|not?|can't|cannot|does|must|may|at least|or|too|long|short|` +
		`\d+ characters|field|value|string|header|token|password|secret|key|required|missing|(in)?valid|expired|revoked|` +
		`blank|empty|null|wrong|incorrect|unknown|malformed|found|match|provided)\b[ .,]*){2,}$`)
})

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
