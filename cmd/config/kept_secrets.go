package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpwalk/inspect/redact"
)

// keepable lists the flags that say how to reach a server and log in to it, and that hold no secret.
const keepable = `authorize scope resource param no-step-up grant client-id client-key client-auth client-metadata-url issuer redirect-uri
	dpop dpop-key assertion-file id-token-file idp idp-client-id
	protocol ignore timeout cacert insecure cert key http2`

// IsKeepable reports whether a flag, written as --name=value, may be kept with a server.
func IsKeepable(flag string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
	return strings.HasPrefix(flag, "--") && slices.Contains(strings.Fields(keepable), name)
}

// namesVariable matches a header's value that only says where its secret is.
var namesVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(bearer |basic )?\$\{\w+\}$`) })

// withoutSecrets leaves out whatever a record would mask.
func withoutSecrets(s Server) (entry keptEntry, leftOut []string, err error) {
	if len(s.Secrets) > 0 || holdsKey(s.URL) {
		return entry, nil, errors.New("the URL seems to hold a key, and no secret is kept: write ${NAME} in its place, in single quotes, and set that variable")
	}
	entry = keptEntry{URL: s.URL, Headers: map[string]string{}}
	for _, header := range s.Headers {
		if redact.IsPublicHeader(header.Name) || namesVariable().MatchString(header.Value) {
			entry.Headers[header.Name] = header.Value
		} else {
			leftOut = append(leftOut, "the header "+header.Name)
		}
	}
	if s.ClientSecret != "" {
		leftOut = append(leftOut, "--client-secret")
	}
	for _, flag := range s.Flags {
		name, value, _ := strings.Cut(flag, "=")
		parameter, _, _ := strings.Cut(value, "=")
		switch {
		case !IsKeepable(flag):
			leftOut = append(leftOut, name)
		case name == "--param" && holdsKey("https://host/?"+value):
			leftOut = append(leftOut, "--param "+parameter)
		default:
			entry.Flags = append(entry.Flags, flag)
		}
	}
	return entry, leftOut, nil
}

func holdsKey(url string) bool {
	var secrets redact.Secrets
	url = variable().ReplaceAllString(url, "")
	secrets.AddURL(url)
	return secrets.Mask(url) != url
}
