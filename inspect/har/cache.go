package har

import (
	"net/http"

	"mcpwalk/inspect/parse"
)

// resolveCached gives each 304 the reply that its client went on with: the cached one. A browser
// writes that body into the entry; a proxy has it only if it also saw the request that filled the cache.
func resolveCached(exchanges []*exchange) {
	cache := map[string]*exchange{}
	for _, x := range exchanges {
		if x.Method != http.MethodGet {
			continue
		}
		if x.Response.Status == http.StatusNotModified {
			x.takeCached(cache[x.URL])
		}
		if x.Response.Status == http.StatusOK && x.Response.Body != "" {
			cache[x.URL] = x
		}
	}
}

// takeCached leaves the exchange as it is if the archive has the body nowhere. The earlier exchange may be nil.
func (x *exchange) takeCached(earlier *exchange) {
	r := &x.Response
	if earlier != nil {
		r.Headers = earlier.Response.Headers.With(r.Headers...) // RFC 9111 §4.3.4
		if r.Body == "" {
			r.Body = earlier.Response.Body
		}
	}
	if r.Body == "" {
		return
	}
	if !r.Headers.Has("Content-Type") && x.mediaType != "" {
		r.Headers = r.Headers.With(parse.Field{Name: "Content-Type", Value: x.mediaType})
	}
	r.Status, r.Reason, x.BodyMissing = http.StatusOK, "OK (from the cache, after a 304)", false
}
