package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// documented lists the keys that each app's manual gives for a login. The other apps have the rest that are read here.
var documented = map[string][]string{
	claudeCode: {"oauth.clientId", "oauth.callbackPort", "oauth.scopes"},
	vsCode:     {"oauth.clientId"},
	cursor:     {"auth.CLIENT_ID", "auth.CLIENT_SECRET", "auth.scopes"},
}

// instead says what can stand in for a key that mcpwalk does not apply.
var instead = map[string]string{
	"oauth.authServerMetadataUrl": fromDiscovery,
	"oauth.authorizationUrl":      fromDiscovery,
	"oauth.tokenUrl":              fromDiscovery,
	"oauth.registrationUrl":       fromDiscovery,
	"oauth.issuer":                "; give --issuer",
	"oauth.audiences":             "; give --param audience=VALUE",
	"oauth.omitResource":          "; give --resource none",
}

const fromDiscovery = ": it asks the server's metadata"

// headerKeys are read with the headers.
var headerKeys = []string{"headers", "headersHelper", "http_headers", "env_http_headers", "bearer_token_env_var"}

// aboutLogin matches the names of an entry's own keys that bear on a login, such as authProviderType.
var aboutLogin = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)auth|token|secret|credential|client|scope|audience|account|callback|redirect|api_?key|header|cert`)
})

// login applies an entry's settings for the login. Each that it cannot apply gets a remark.
func (e *entry) login(value gjson.Result, s *Server) {
	for _, setting := range loginSettings(value) {
		applied := e.apply(setting, s)
		known, isKnownApp := documented[e.app]
		if applied && isKnownApp && !slices.Contains(known, setting.name) {
			e.remark(setting, "is used here, but is not among the keys that %s documents", e.app)
		}
	}
}

// loginSettings lists the members of "oauth", of Cursor's "auth", and the entry's other keys that bear on a login.
func loginSettings(value gjson.Result) (settings []member) {
	for _, m := range members(value) {
		switch {
		case slices.Contains(headerKeys, m.name) || !aboutLogin().MatchString(m.name):
		case m.value.IsObject() && (m.name == "oauth" || m.name == "auth"):
			for _, inner := range members(m.value) {
				settings = append(settings, member{m.name + "." + inner.name, inner.value})
			}
		default:
			settings = append(settings, m)
		}
	}
	return slices.DeleteFunc(settings, func(m member) bool {
		turnsOn := m.value.Type == gjson.True && (m.name == "oauth" || m.name == "oauth.enabled")
		return turnsOn || m.value.Type == gjson.Null || m.value.Raw == `""`
	})
}

func (e *entry) apply(setting member, s *Server) (applied bool) {
	switch setting.name {
	case "oauth.clientId", "oauth.client_id", "auth.CLIENT_ID":
		s.ClientID = strings.TrimSpace(e.text(setting.value, "the client id"))
	case "auth.CLIENT_SECRET":
		s.ClientSecret = e.text(setting.value, "the client secret")
	case "oauth.clientSecret", "oauth.client_secret":
		return e.secret(setting, s)
	case "oauth.scopes", "oauth.scope", "auth.scopes", "scopes":
		for _, scopes := range setting.value.Array() {
			s.Scopes = append(s.Scopes, strings.Fields(e.text(scopes, "a scope"))...)
		}
	case "oauth_resource":
		s.Flags = append(s.Flags, "--resource="+e.text(setting.value, "the resource"))
	case "oauth.redirectUri", "oauth.redirect_uri":
		s.RedirectURI = strings.TrimSpace(e.text(setting.value, "the redirect URI"))
	case "oauth.callbackPort":
		if s.RedirectURI == "" { // a whole URI says more than a port
			s.RedirectURI = "http://localhost:" + e.port(setting.value) + "/callback" // as Claude Code makes it
		}
	default:
		e.remark(setting, "is not used by mcpwalk%s", instead[setting.name])
		return false
	}
	return true
}

// secret lets the entry stay usable if its secret is out of reach, as one in an editor's vault is.
func (e *entry) secret(setting member, s *Server) (applied bool) {
	apart := entry{file: e.file, app: e.app}
	secret := apart.text(setting.value, "it")
	if apart.problem != "" {
		why := strings.TrimPrefix(apart.problem, e.at(setting.value))
		e.remark(setting, "is not used: %s. --client-secret can give it", why)
		return false
	}
	s.ClientSecret = secret
	return true
}

func (e *entry) port(value gjson.Result) string {
	number, err := strconv.ParseFloat(strings.TrimSpace(e.text(value, "the callback port")), 64) // JSON has one kind of number
	port := uint16(number)
	if err != nil || port == 0 || float64(port) != number {
		e.complain(value, "the callback port must be a number from 1 to 65535")
	}
	return fmt.Sprint(port)
}

func (e *entry) remark(setting member, format string, args ...any) {
	where := fmt.Sprintf("%s, %s%.60s ", e.path, e.at(setting.value), setting.name)
	e.remarks = append(e.remarks, where+fmt.Sprintf(format, args...)+".")
}
