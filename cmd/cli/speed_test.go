//go:build linux

package cli_test

import (
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
)

// timeProcess times a whole process, and reports its peak memory where GNU time is there to tell.
// The rusage of a child would start from this process's own peak.
func timeProcess(b *testing.B, prepare func() *exec.Cmd) {
	for b.Loop() {
		if err := prepare().Run(); err != nil {
			b.Fatal(err)
		}
	}
	cmd, report := prepare(), new(strings.Builder)
	cmd.Path, cmd.Args, cmd.Stderr = "/usr/bin/time", append([]string{"time", "-f", "\npeak %M"}, cmd.Args...), report
	if cmd.Run() == nil {
		kilobytes, _ := strconv.ParseFloat(strings.TrimSpace(report.String()[strings.LastIndex(report.String(), "peak")+4:]), 64)
		b.ReportMetric(kilobytes*1024/1e6, "peak-MB")
	}
}

func timeCommand(b *testing.B, args ...string) {
	env := command(b).Env
	timeProcess(b, func() *exec.Cmd {
		cmd := exec.CommandContext(b.Context(), binary, args...)
		cmd.Env = env
		return cmd
	})
}

func BenchmarkLoopback(b *testing.B) {
	server, login := serveDemo(b, demo.Options{})
	b.Run("curl", func(b *testing.B) {
		timeProcess(b, func() *exec.Cmd { return exec.CommandContext(b.Context(), "curl", "-s", server.OwnerURL) })
	})
	b.Run("version", func(b *testing.B) { timeCommand(b, "--version") })
	b.Run("login-and-call", func(b *testing.B) { timeCommand(b, append([]string{"call", server.URL, "list_notes"}, login...)...) })
	b.Run("check", func(b *testing.B) { timeCommand(b, "check", server.URL) })
}

// canned answers with a large result that is built once.
func canned(mediaType, result string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		head, tail := `{"jsonrpc":"2.0","id":`+gjson.Get(bodyOf(r), "id").Raw+`,"result":`, "}"
		if w.Header().Set("Content-Type", mediaType); mediaType == "text/event-stream" {
			head, tail = "data: "+head, tail+"\n\n"
		}
		for _, part := range []string{head, result, tail} {
			_, _ = io.WriteString(w, part)
		}
	}
}

func BenchmarkLarge(b *testing.B) {
	run := func(name, method string, handler http.HandlerFunc, args ...string) {
		b.Run(name, func(b *testing.B) {
			timeCommand(b, append([]string{args[0], newMock(b).on(method, handler).endpoint, "--token", mockToken}, args[1:]...)...)
		})
	}
	for _, n := range []int{5_000, 50_000} {
		tools := make([]string, n)
		for i := range tools {
			tools[i] = fmt.Sprintf(`{"name":"tool_%d","description":"Finds the notes of project %[1]d that match a query, newest first.","annotations":{"readOnlyHint":true},`+
				`"securitySchemes":[{"type":"oauth2","scopes":["notes:read"]}],"inputSchema":{"type":"object","required":["query"],"properties":`+
				`{"query":{"type":"string","description":"Words to look for"},"limit":{"type":"integer","minimum":1,"default":20}}}}`, i)
		}
		list := canned("application/json", `{"tools":[`+strings.Join(tools, ",")+`]}`)
		run(fmt.Sprintf("%d-tools", n), "tools/list", list, "tools")
		run(fmt.Sprintf("%d-tools-as-json", n), "tools/list", list, "tools", "--json")
	}
	const line, row = `The \"quick\" brown fox, 빠른 여우, jumps over https://notes.example/?page=2 again.\n`, `{"id":12345,"title":"Q3 launch","tags":["a","b"],"done":false},`
	for _, megabytes := range []int{5, 50} {
		text := `{"content":[{"type":"text","text":"` + strings.Repeat(line, megabytes*1e6/len(line)) + `"}]}`
		rows := `{"content":[],"structuredContent":{"rows":[` + strings.Repeat(row, megabytes*1e6/len(row)) + `{}]}}`
		name := strconv.Itoa(megabytes) + "MB-"
		run(name+"text", "tools/call", canned("application/json", text), "call", "read")
		run(name+"text-over-sse", "tools/call", canned("text/event-stream", text), "call", "read")
		run(name+"text-as-json", "tools/call", canned("application/json", text), "call", "read", "--json")
		run(name+"rows", "tools/call", canned("application/json", rows), "call", "read")
		run(name+"rows-as-json", "tools/call", canned("application/json", rows), "call", "read", "--json")
	}
}

const roundTrip = 100 * time.Millisecond

// relay puts a server a round trip away. TLS passes through it, and a new connection costs one more round trip, as TCP's handshake would.
func relay(b *testing.B, to string) string {
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := new(net.Dialer).DialContext(b.Context(), "tcp", to); err == nil {
				go carry(server, client, time.Now().Add(roundTrip))
				go carry(client, server, time.Now())
			}
		}
	}()
	return "https://" + listener.Addr().String()
}

func carry(to, from net.Conn, open time.Time) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	var delivery sync.WaitGroup
	delivery.Go(func() {
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data)
		}
	})
	for err := error(nil); err == nil; {
		data, n := make([]byte, 32<<10), 0
		n, err = from.Read(data)
		packets <- packet{data[:n], time.Now().Add(max(time.Until(open), 0) + roundTrip/2)}
	}
	close(packets)
	delivery.Wait()
	_ = to.Close()
}

// faraway is an MCP server and an authorization server, each on TLS behind a relay.
func faraway(b *testing.B) (m *mock, endpoint, caFile string) {
	start := func(s *httptest.Server) {
		s.Config.ErrorLog = quiet
		s.StartTLS()
	}
	m, issuer := startMock(b, start), startMock(b, start)
	m.on(resourcePath, send(200, `{"resource":"$/mcp","authorization_servers":["`+relay(b, issuer.Listener.Addr().String())+`"]}`))
	return m, relay(b, m.Listener.Addr().String()) + "/mcp", writePEM(b, "CERTIFICATE", m.Certificate().Raw)
}

func BenchmarkNetwork(b *testing.B) {
	modern := func(m *mock) {
		m.on("server/discover", answer(`{"supportedVersions":["2026-07-28"],"capabilities":{}}`))
	}
	sessions := func(m *mock) {
		m.on("initialize", answer(`{"protocolVersion":"2025-11-25"}`, "Mcp-Session-Id", "session-0123456789"))
	}
	late := func(m *mock) {
		m.on("/mcp", func(w http.ResponseWriter, r *http.Request) {
			map[bool]http.HandlerFunc{true: m.ServeMCP, false: m.ServeOpenly}[strings.Contains(bodyOf(r), "tools/call")](w, r)
		})
	}
	for _, kind := range []struct {
		name    string
		changes []func(*mock)
	}{{"modern", []func(*mock){modern}}, {"stateless", nil}, {"sessions", []func(*mock){sessions}}, {"modern-late", []func(*mock){modern, late}}, {"sessions-late", []func(*mock){sessions, late}}} {
		for _, work := range networkWork {
			b.Run(kind.name+"/"+work.name, func(b *testing.B) {
				m, endpoint, ca := faraway(b)
				for _, change := range kind.changes {
					change(m)
				}
				env := command(b).Env
				env = append(env, "BROWSER=curl --silent --location --cacert "+ca)
				prepare := func(args []string) *exec.Cmd {
					cmd := exec.CommandContext(b.Context(), binary, slices.Concat(args[:1], []string{endpoint, "--cacert", ca}, args[1:])...)
					cmd.Env = env
					return cmd
				}
				for _, args := range work.before {
					if output, err := prepare(args).CombinedOutput(); err != nil {
						b.Fatalf("%v: %s", err, output)
					}
				}
				timeProcess(b, func() *exec.Cmd { return prepare(work.timed) })
			})
		}
	}
}

var networkWork = []struct {
	name   string
	timed  []string
	before [][]string // commands that run first, in the same home
}{
	{name: "check", timed: []string{"check"}},
	{name: "check-login", timed: []string{"check", "--login", "--authorize", "follow"}},
	{name: "browser-call", timed: []string{"call", "read"}},
	{name: "login-and-call", timed: []string{"call", "read", "--authorize", "follow"}},
	{name: "token-call", timed: []string{"call", "read", "--token", mockToken}},
	{name: "kept-call", timed: []string{"call", "read"}, before: [][]string{{"login", "--authorize", "follow", "--no-keyring"}, {"call", "read"}}},
}

// The error is the reported wait less the time for which the server really held its reply.
func BenchmarkReportedTime(b *testing.B) {
	for _, delay := range []time.Duration{10 * time.Millisecond, 250 * time.Millisecond} {
		b.Run(delay.String(), func(b *testing.B) {
			held, worst := make(chan time.Duration, 1), 0.0
			m := newMock(b).on("tools/call", func(w http.ResponseWriter, r *http.Request) {
				start := time.Now()
				time.Sleep(delay)
				held <- time.Since(start)
				answer(`{"content":[]}`)(w, r)
			})
			for b.Loop() {
				reported := gjson.Get(m.do(b, "call", "read", "--token", mockToken, "--json").stdout, `exchanges.#(rpc=="tools/call").timing_ms.wait`).Float()
				worst = max(worst, math.Abs(reported-(<-held).Seconds()*1000))
			}
			b.ReportMetric(worst, "worst-error-ms")
		})
	}
}
