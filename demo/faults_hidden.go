package demo

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
)

// hiddenFaults are those whose reply does not give the cause away, so that it takes an experiment to find it.
func hiddenFaults() []twist {
	return []twist{
		def("loopback-firewall", "A firewall refuses a registration that names 127.0.0.1; localhost passes.", blockLoopbackAddress),
		def("json-only-token", "The token endpoint parses JSON, and no forms.", parseOnlyJSON),
		def("two-instances", "Two instances take turns, and only one of them knows the code.", func(d *deployment) {
			var turns atomic.Int64
			d.exchanging.refuseIf(func(r *http.Request) bool { return asksFor(grantCode)(r) && turns.Add(1)%2 == 1 },
				refuse("invalid_grant", "The grant is not valid."))
		}),
		def("silent-cache", "A cache keeps the 401 and serves it to everyone, with no header that says so.", func(d *deployment) {
			d.protectAll = true
			d.divert(func(v *visit) bool { return v.Method == http.MethodPost && v.URL.RawQuery == "" }, func(v *visit) {
				v.turnAway(http.StatusUnauthorized, d.challenge(v.Request, d.challengeScope, nil), "Authentication required")
			})
		}),
		def("bare-refusal", "The verifier expects another audience, and says only invalid_token.", func(d *deployment) {
			d.divert(func(v *visit) bool { return accessToken(v.Request) != "" }, func(v *visit) {
				v.turnAway(http.StatusUnauthorized, d.challenge(v.Request, d.challengeScope, nil)+`, error="invalid_token"`, "Unauthorized")
			})
		}),
		def("several-faults", "PKCE is not listed, a firewall refuses 127.0.0.1, and the token endpoint parses no forms.", func(d *deployment) {
			d.serverDoc.add(func(doc *serverMetadata) { doc.PKCEMethods = nil })
			blockLoopbackAddress(d)
			parseOnlyJSON(d)
		}),
	}
}

func blockLoopbackAddress(d *deployment) {
	d.intercept(func(r *http.Request) bool {
		return at(registerPath)(r) && bytes.Contains(peekBody(r), []byte("127.0.0.1"))
	},
		replyJSON(http.StatusForbidden, `{"message":"Forbidden"}`, "X-Amzn-ErrorType", "ForbiddenException"))
}

// peekBody reads as much of a body as can be read, and puts that back.
func peekBody(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// parseOnlyJSON refuses a form, and hands JSON to the healthy endpoint as one.
func parseOnlyJSON(d *deployment) {
	postsToken := func(r *http.Request) bool { return at(tokenPath)(r) && r.Method == http.MethodPost }
	d.tamper(postsToken, func(_ http.ResponseWriter, r *http.Request) {
		var members map[string]string
		_ = json.Unmarshal(peekBody(r), &members) // The endpoint refuses a request that lacks its parameters.
		r.PostForm = url.Values{}
		for name, value := range members {
			r.PostForm.Set(name, value)
		}
		d.secrets.observe(r)
	})
	d.intercept(func(r *http.Request) bool {
		return postsToken(r) && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json")
	}, replyText(http.StatusUnsupportedMediaType, "Unsupported Media Type"))
}
