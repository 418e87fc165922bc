package cli_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"mcpwalk/ui/text"
)

var quiet = log.New(io.Discard, "", 0)

// endless repeats a chunk until the client leaves.
func endless(mediaType, chunk string, pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", mediaType)
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, chunk)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause)
		}
	}
}

func compressedZeros(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Encoding", "gzip")
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	for zeros := make([]byte, 1<<20); r.Context().Err() == nil; {
		_, _ = zipped.Write(zeros)
		_ = zipped.Flush()
	}
}

func pages(tools int) http.HandlerFunc {
	var page atomic.Int32
	list := strings.Repeat(`,{"name":"t"}`, tools)[1:]
	return func(w http.ResponseWriter, r *http.Request) {
		answer(fmt.Sprintf(`{"tools":[%s],"nextCursor":"p%d"}`, list, page.Add(1)))(w, r)
	}
}

// withMemoryCap gives the command 1 GiB, thread stacks and garbage included, where the system enforces that.
func withMemoryCap(cmd *exec.Cmd) *exec.Cmd {
	if runtime.GOOS == "linux" {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -d 1048576 && exec "$@"`, "sh"}, cmd.Args...)
	}
	return cmd
}

func TestEachLimitEndsInAFinding(t *testing.T) {
	const stream, json = "text/event-stream", "application/json"
	deep, megabyte := strings.Repeat("[", 100_000)+strings.Repeat("]", 100_000), strings.Repeat("x", 1<<20)
	for _, c := range []struct {
		name, route string
		handler     http.HandlerFunc
		want, words string
	}{
		{"endless pages", "tools/list", pages(1), "tools limit-exceeded", "1000 pages"},
		{"endless tools", "tools/list", pages(20_000), "tools limit-exceeded", "100000 tools"},
		{"repeated cursor", "tools/list", answer(`{"tools":[],"nextCursor":"same"}`), "tools limit-exceeded", "cursor"},
		{"endless reply", "tools/call", endless(json, megabyte, 0), "call limit-exceeded", "64 MiB"},
		{"endless event", "tools/call", endless(stream, "data: "+megabyte+"\n", 0), "call limit-exceeded", "64 MiB"},
		{"endless messages", "tools/call", endless(stream, strings.Repeat(`data: {"jsonrpc":"2.0","method":"x"}`+"\n\n", 100), 0), "call limit-exceeded", "10000 messages"},
		{"endless metadata", resourcePath, endless(json, megabyte, 0), "resource-metadata limit-exceeded", "1 MiB"},
		{"compressed reply", "tools/call", compressedZeros, "call limit-exceeded", "64 MiB"},
		{"compressed metadata", serverPath, compressedZeros, "server-metadata limit-exceeded", "1 MiB"},
		{"deep result", "tools/call", answer(deep), "call limit-exceeded", "1000 levels"},
		{"deep event", "tools/call", answer(deep+"}\n\ndata: {\"result\":"+deep, "Content-Type", stream), "call limit-exceeded", "1000 levels"},
		{"deep metadata", resourcePath, send(200, `{"a":`+deep+`}`), "resource-metadata limit-exceeded", "1000 levels"},
		{"huge header", "/mcp", send(401, "", "WWW-Authenticate", megabyte+megabyte), "connect limit-exceeded", "1 MiB"},
		{"a byte at a time", "tools/call", endless(json, " ", 100*time.Millisecond), "call timeout", "timed out"},
		{"only comments", "tools/call", endless(stream, ": ping\n\n", 100*time.Millisecond), "call stream-stalled", "timed out"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			timeout := map[bool]string{true: "2s", false: "50s"}[c.words == "timed out"]
			cmd := command(t, "check", newMock(t).on(c.route, c.handler).endpoint, "--login", "--authorize", "follow", "--json", "--timeout", timeout)
			v := finish(t, withMemoryCap(cmd)).blames(c.want).Verdict
			if !strings.Contains(v.Cause+v.Seen, c.words) {
				t.Errorf("%q is not in %+v", c.words, v)
			}
		})
	}
}

func TestRemoteTextStaysText(t *testing.T) {
	const inJSON, inHeader = `\u001b]0;title\u0007\u009b2J\u202e` + "\xff", "\u009b2J\u202e\xff"
	m := newMock(t).on("/register", send(201, `{"client_id":"`+inJSON+`"}`, "X-Note", inHeader))
	m.on("/token", send(200, `{"access_token":"`+mockToken+`","token_type":"Bearer","scope":"`+inJSON+`"}`))
	m.on("tools/list", answer(strings.ReplaceAll(`{"tools":[{"name":"@","description":"@","securitySchemes":[{"type":"oauth2","scopes":["@"]}]}]}`, "@", inJSON)))
	m.on("tools/call", send(200, `{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"`+inJSON+`"}}`))
	broken := newMock(t).on("/mcp", send(500, "\x1b[2J"+inHeader, "Location", inHeader))
	for _, r := range []result{
		m.do(t, "check", "--login", "-v"), m.do(t, "check", "--login", "--json"), m.do(t, "check", "--login", "--junit", "-"), m.do(t, "tools"),
		m.do(t, "tools", "--json"), m.do(t, "call", "read"), m.do(t, "call", "read", "--json"), broken.do(t, "check", "-v"),
	} {
		out := r.stdout + r.stderr
		if !strings.Contains(out, "2J") || !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && text.Unsafe(r) }) {
			t.Errorf("want the server's text, escaped, in %q", out)
		}
	}
}

// tunnel starts a CONNECT proxy that leads to one address, whatever it is asked for.
func tunnel(t *testing.T, to string) (url string, used *atomic.Int32) {
	used = new(atomic.Int32)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		used.Add(1)
		server, err := new(net.Dialer).DialContext(r.Context(), "tcp", to)
		if err != nil {
			panic(err)
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
		_, _ = server.Close(), client.Close()
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, used
}
