package wire_test

import (
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const endpoint = "https://mcp.test/mcp"

func ok(http.ResponseWriter, *http.Request) {}

func TestHeadersAreRecordedAsOnTheWire(t *testing.T) {
	w := newWorld(t, endpoint, func(out http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(out).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 103 Early Hints\r\nLink: </x>\r\n\r\nHTTP/1.1 401 Nope\r\nzebra: 1\r\nWWW-authenticate: Basic\r\n"+
			"Connection: close\r\nPragma: no-cache\r\nzebra: 2\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n")
		_ = conn.Close()
	})
	x := w.do(wire.Post(trace.ForMCP, endpoint, wire.JSON, "{}"))
	want := parse.Pairs("zebra", "1", "WWW-authenticate", "Basic", "Connection", "close", "Pragma", "no-cache", "zebra", "2", "Transfer-Encoding", "chunked")
	if r := x.Response; !slices.Equal(r.Headers, want) || r.Reason != "Nope" || r.Body != "hi" || r.Normalised {
		t.Errorf("recorded %+v", r)
	}
	if sent := parse.Pairs("Host", "mcp.test", "Content-Length", "2", "Accept", wire.JSON, "Content-Type", wire.JSON); !slices.Equal(x.Headers, sent) {
		t.Errorf("recorded the request as %v", x.Headers)
	}
}

func TestTimeIsPutDownToItsPhase(t *testing.T) {
	const delay = 30 * time.Millisecond
	w := newWorld(t, endpoint, func(out http.ResponseWriter, _ *http.Request) {
		time.Sleep(delay)
		_ = http.NewResponseController(out).Flush()
		time.Sleep(delay)
	})
	cold, warm := w.do(wire.Get(trace.ForMCP, endpoint)).Response.Timing, w.do(wire.Get(trace.ForMCP, endpoint)).Response.Timing
	if cold.Reused || cold.TLS == 0 || cold.Wait < delay || cold.Wait+cold.Receive < 2*delay || cold.Total < cold.TLS+cold.Wait+cold.Receive {
		t.Errorf("cold: %+v", cold)
	}
	if !warm.Reused || warm.TLS != 0 {
		t.Errorf("warm: %+v", warm)
	}
}

func TestPublicServerMayNotNameAPrivateAddress(t *testing.T) {
	for _, c := range []struct {
		endpoint         string
		allowed, stopped bool
	}{{endpoint, false, true}, {endpoint, true, false}, {"https://inner-mcp.test/mcp", false, false}} {
		w := newWorld(t, c.endpoint, ok, func(config *wire.Config) { config.AllowPrivate = func() bool { return c.allowed } })
		w.do(wire.Get(trace.ForMCP, c.endpoint))
		failure := w.do(wire.Get(trace.ForServer, "https://inner.test/")).Response.Failure
		_, dials := w.seen()
		if stopped := failure != nil && failure.Kind == trace.FailPrivate; stopped != c.stopped || slices.Contains(dials, "inner.test:443") == c.stopped {
			t.Errorf("%+v: failure %v, dialled %v", c, failure, dials)
		}
		if err := w.client.Admit(t.Context(), "http://localhost/authorize"); (err != nil) != c.stopped {
			t.Errorf("%+v: for the browser: %v", c, err)
		}
	}
}

func TestOAuthRequestsNeedTLS(t *testing.T) {
	w := newWorld(t, "http://mcp.test/mcp", ok)
	for _, r := range []wire.Request{wire.Post(trace.ForToken, "http://mcp.test/token", wire.Form, "code=1"), wire.Get(trace.ForServer, "http://auth.test/")} {
		if failure := w.do(r).Response.Failure; failure == nil || failure.Kind != trace.FailInsecure {
			t.Errorf("%s: %v", r.URL, failure)
		}
	}
	if _, dials := w.seen(); dials != nil {
		t.Errorf("dialled %v", dials)
	}
}

func TestNavigationCarriesOnlyEachSitesOwnCookies(t *testing.T) {
	const callback = "http://127.0.0.1:1/callback"
	next := map[string]string{"/1": "https://idp.test/2", "/2": "https://auth.test/3", "/3": callback + "?code=c"}
	w := newWorld(t, endpoint, func(out http.ResponseWriter, r *http.Request) {
		http.SetCookie(out, &http.Cookie{Name: "from", Value: r.Host})
		http.Redirect(out, r, next[r.URL.Path], http.StatusFound)
	}, func(config *wire.Config) { config.Headers = parse.Pairs("X-Key", "secret") })
	x := w.do(oauth.Visit(trace.ForBrowser, "https://auth.test/1?redirect_uri="+callback))
	var carried []string
	requests, _ := w.seen()
	for _, r := range requests {
		carried = append(carried, r.Header.Get("Cookie")+r.Header.Get("X-Key"))
	}
	if !slices.Equal(carried, []string{"", "", "from=auth.test"}) || x.Response.Redirect.Reason != trace.AtCallback {
		t.Errorf("carried %q, and ended with %+v", carried, x.Response.Redirect)
	}
}
