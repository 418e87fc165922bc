package parse

import (
	"net"
	"net/netip"
	"net/url"
	"strings"
)

// URL parses leniently: what is not a URL has no scheme and no host.
func URL(raw string) *url.URL {
	u, err := url.Parse(raw)
	if err != nil {
		return &url.URL{}
	}
	return u
}

// Port is the URL's port, spelled out or not.
func Port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	}
	return "80"
}

// Origin is the scheme, host and port, in lower case and without a default port.
func Origin(raw string) string {
	u := URL(raw)
	host := net.JoinHostPort(strings.ToLower(u.Hostname()), Port(u))
	return u.Scheme + "://" + strings.TrimSuffix(host, ":"+Port(&url.URL{Scheme: u.Scheme}))
}

// Address is a URL as it was written, without its query.
func Address(raw string) string {
	address, _, _ := strings.Cut(raw, "?")
	return address
}

// Loopback reports whether a host name or address means this machine.
func Loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	host = strings.ToLower(host)
	return err == nil && addr.Unmap().IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// Public reports whether an address can be reached from the internet.
func Public(addr netip.Addr) bool {
	addr = addr.Unmap()
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!netip.MustParsePrefix("100.64.0.0/10").Contains(addr) && !netip.MustParsePrefix("0.0.0.0/8").Contains(addr)
}

// Secure reports whether a URL may carry a credential: https, or http on loopback.
func Secure(raw string) bool {
	u := URL(raw)
	return u.Scheme == "https" && u.Hostname() != "" || u.Scheme == "http" && Loopback(u.Hostname())
}

// Location is a place where a well-known document may be.
type Location struct {
	URL  string
	Form string // how the URL was built, in a few words
	// Respelled says that the next location is another spelling of this one, and stands in for it if it breaks.
	Respelled bool
}

// The paths of the well-known documents.
const (
	ResourcePath = "/.well-known/oauth-protected-resource"
	ServerPath   = "/.well-known/oauth-authorization-server"
	OpenIDPath   = "/.well-known/openid-configuration"
)

func split(raw string) (origin, path string) {
	return Origin(raw), strings.TrimSuffix(URL(raw).EscapedPath(), "/")
}

// ResourceLocations lists where a client looks for resource metadata, in order, and where servers put it by mistake.
// RFC 9728 §3.1 keeps the endpoint's query and its path's trailing slash. Many servers leave both out.
func ResourceLocations(endpoint string) (standard, mistaken []Location) {
	origin, path := split(endpoint)
	if whole := pathAndQuery(endpoint); whole != path {
		standard = append(standard, Location{URL: origin + ResourcePath + whole, Form: "inserted as given", Respelled: true})
	}
	if path != "" {
		standard = append(standard, Location{URL: origin + ResourcePath + path, Form: "path inserted"})
		mistaken = append(mistaken, Location{URL: origin + path + ResourcePath, Form: "appended"})
	}
	return append(standard, Location{URL: origin + ResourcePath, Form: "root"}), mistaken
}

// pathAndQuery is what follows a URL's host, without a slash that is the whole path.
func pathAndQuery(raw string) string {
	u := URL(raw)
	rest := u.EscapedPath()
	if rest == "/" {
		rest = ""
	}
	if u.RawQuery != "" {
		rest += "?" + u.RawQuery
	}
	return rest
}

// ServerLocations lists where a client looks for an issuer's metadata, in order
// (RFC 8414 §3.1 and §5), and where servers put it by mistake.
func ServerLocations(issuer string) (standard, mistaken []Location) {
	origin, path := split(issuer)
	roots := []Location{{URL: origin + ServerPath, Form: "RFC 8414"}, {URL: origin + OpenIDPath, Form: "OpenID"}}
	if path == "" {
		return roots, nil
	}
	standard = []Location{
		{URL: origin + ServerPath + path, Form: "RFC 8414, path inserted"},
		{URL: origin + OpenIDPath + path, Form: "OpenID, path inserted"},
		{URL: origin + path + OpenIDPath, Form: "OpenID, appended"},
	}
	return standard, append(roots, Location{URL: origin + path + ServerPath, Form: "RFC 8414, appended"})
}

// SamePlace compares two URLs, their queries and a trailing slash aside.
func SamePlace(a, b string) bool {
	path := func(raw string) string { return strings.TrimSuffix(URL(raw).Path, "/") }
	return Origin(a) == Origin(b) && path(a) == path(b)
}

// OtherSlash adds a trailing slash, or takes it away.
func OtherSlash(path string) string {
	if bare, ok := strings.CutSuffix(path, "/"); ok {
		return bare
	}
	return path + "/"
}

// SameIssuer reports whether two URLs name one issuer, with a trailing slash left aside.
func SameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }
