package wire_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"pgregory.net/rapid"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

func TestRedirectRules(t *testing.T) {
	const secure, plain = "https://mcp.test/from", "http://mcp.test/from"
	for _, c := range []struct {
		from, method string
		status       int
		location     string
		reason       trace.RedirectReason
	}{
		{secure, "POST", 307, "/to", trace.SameOrigin},
		{secure, "POST", 308, "to", trace.SameOrigin},
		{secure, "POST", 307, "https://MCP.test:443/to", trace.SameOrigin},
		{secure, "POST", 307, "//mcp.test/to", trace.SameOrigin},
		{secure, "GET", 301, "/to", trace.SameOrigin},
		{secure, "GET", 302, "/to", trace.SameOrigin},
		{secure, "GET", 303, "/to", trace.SameOrigin},
		{plain, "POST", 308, "https://mcp.test/to", trace.Upgrade},
		{plain, "GET", 301, "https://mcp.test:443/to", trace.Upgrade},

		{secure, "POST", 301, "/to", trace.DropsPost},
		{secure, "POST", 302, "/to", trace.DropsPost},
		{secure, "POST", 303, "/to", trace.DropsPost},
		{plain, "POST", 301, "https://mcp.test/to", trace.DropsPost},
		{secure, "POST", 307, "https://other.test/to", trace.OtherHost},
		{secure, "GET", 302, "//other.test/to", trace.OtherHost},
		{secure, "GET", 302, "https://mcp.test.other.test/to", trace.OtherHost},
		{secure, "POST", 307, "https://www.mcp.test/to", trace.Subdomain},
		{secure, "POST", 307, "https://mcp.test:8443/to", trace.OtherPort},
		{plain, "POST", 307, "https://mcp.test:8443/to", trace.OtherPort},
		{"http://mcp.test:8080/from", "POST", 307, "https://mcp.test/to", trace.OtherPort},
		{secure, "POST", 307, "http://mcp.test/to", trace.Downgrade},
		{secure, "GET", 302, "http://mcp.test:443/to", trace.Downgrade},
		{secure, "POST", 307, "https://user@mcp.test/to", trace.Userinfo},
		{secure, "POST", 307, "https://mcp.test@other.test/to", trace.Userinfo},
		{secure, "POST", 307, "", trace.BadLocation},
		{secure, "GET", 302, "ftp://mcp.test/to", trace.BadLocation},
	} {
		t.Run(fmt.Sprint(c.method, c.status, c.from, c.location), func(t *testing.T) {
			w := newWorld(t, c.from, func(out http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/from" {
					out.Header().Set("Location", c.location)
					out.WriteHeader(c.status)
				}
			})
			w.do(wire.Request{Method: c.method, URL: c.from, Body: map[string]string{"POST": "body"}[c.method], MCP: true, Credential: wire.Bearer("the-token")})
			decision, followed := w.exchanges()[0].Response.Redirect, c.reason == trace.SameOrigin || c.reason == trace.Upgrade
			if decision.Reason != c.reason || decision.Followed != followed {
				t.Errorf("decided %+v, want %s", decision, c.reason)
			}
			requests, dials := w.seen()
			if !followed && (len(requests) != 1 || len(dials) != 1) {
				t.Errorf("the refused target was contacted: dialled %v", dials)
			}
			if last := requests[len(requests)-1]; followed && (last.URL.Path != "/to" || last.Method != c.method || last.Header.Get("Authorization") != "Bearer the-token") {
				t.Errorf("the target got %s %s %v", last.Method, last.URL, last.Header)
			}
			if c.from != secure && requests[0].Header.Get("Authorization") != "" {
				t.Error("the token went out over plain http")
			}
		})
	}
}

func TestFiveHopsAreTheMost(t *testing.T) {
	w := newWorld(t, "https://mcp.test/", func(out http.ResponseWriter, r *http.Request) {
		http.Redirect(out, r, r.URL.Path+"x", http.StatusTemporaryRedirect)
	})
	x := w.do(wire.Get(trace.ForResource, "https://mcp.test/"))
	if requests, _ := w.seen(); len(requests) != 6 || x.Response.Redirect.Reason != trace.TooManyHops {
		t.Errorf("%d requests, then %+v", len(requests), x.Response.Redirect)
	}
}

func TestAFollowedRedirectNeverLeavesTheHostOrLosesTLSOrTheBody(t *testing.T) {
	pick := func(t *rapid.T, parts ...string) string { return rapid.SampledFrom(parts).Draw(t, "part") }
	rapid.Check(t, func(t *rapid.T) {
		from := pick(t, "http", "https") + "://mcp.test" + pick(t, "", ":80", ":443", ":8443") + "/mcp"
		location := pick(t, "", "", "//", "http://", "https://", "HTTPS://", "https:", "https:/", `\\`, "file://") + pick(t, "", "", "u@", "mcp.test@") +
			pick(t, "mcp.test", "mcp.test", "MCP.TEST", "mcp.test.", "a.mcp.test", "xmcp.test", "") + pick(t, "", "", ":80", ":443", ":8443", ":") + pick(t, "", "/", "/a?b#c", `\@x`)
		method, status := pick(t, "GET", "POST", "DELETE"), rapid.SampledFrom([]int{301, 302, 303, 307, 308}).Draw(t, "status")
		d := wire.Decide(wire.Request{Method: method, URL: from}, status, location, 0)
		if !d.Followed {
			return
		}
		to, err := url.Parse(d.To)
		upgraded := parse.Origin(from) == "http://mcp.test" && parse.Origin(d.To) == "https://mcp.test"
		if err != nil || to.User != nil || parse.Origin(d.To) != parse.Origin(from) && !upgraded || method != "GET" && status < 307 {
			t.Fatalf("followed %s %s with %d to %s", method, from, status, d.To)
		}
	})
}
