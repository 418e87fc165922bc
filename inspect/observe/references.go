package observe

import (
	"net/http"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

// maxReferences keeps a server that names a new URL in each reply from filling the memory.
const maxReferences = 1000

// References follows the chain's own references from the endpoint outwards, for a source that must choose what to read.
type References struct {
	endpoint string
	lookups  map[string]bool // where a challenge or a redirect has said that metadata is
}

// NewReferences starts at an MCP endpoint.
func NewReferences(endpoint string) *References {
	return &References{endpoint: endpoint, lookups: map[string]bool{}}
}

// Follow lists the URLs that an exchange of the chain names. Any other exchange names none.
func (r *References) Follow(x *chain.Exchange) []string {
	mayName := x.Method == http.MethodGet || x.Response.Status != http.StatusOK
	if !mayName || len(r.lookups) > maxReferences {
		return nil
	}
	var named []string
	isLookup := isResourceLookup(x) || isServerLookup(x) || r.lookups[x.URL]
	switch {
	case isLookup && x.Response.IsRedirect():
		if to, err := parse.URL(x.URL).Parse(x.Response.Headers.Get("Location")); err == nil {
			named = []string{to.String()}
		}
	case isLookup:
		named = namedInMetadata(x)
	case parse.Origin(x.URL) == parse.Origin(r.endpoint):
		named = pointersIn(x)
	}
	for _, url := range named {
		r.lookups[url] = r.lookups[url] || !isLookup || x.Response.IsRedirect()
	}
	return named
}

// pointersIn lists where a reply's challenges say that the resource metadata is.
func pointersIn(x *chain.Exchange) (pointers []string) {
	for _, header := range x.Response.Headers.All("WWW-Authenticate") {
		challenges, _ := parse.Challenges(header)
		for _, challenge := range challenges {
			pointers = append(pointers, challenge.Params.Get("resource_metadata"))
		}
	}
	return pointers
}

// namedInMetadata lists the servers and endpoints in either kind of metadata.
func namedInMetadata(x *chain.Exchange) (urls []string) {
	document, _ := parse.Object(x.Response.Body) // Anything else names nothing.
	for _, member := range []string{"authorization_servers", "authorization_endpoint", "token_endpoint", "registration_endpoint"} {
		urls = append(urls, parse.Strings(document.Get(member))...)
	}
	return urls
}
