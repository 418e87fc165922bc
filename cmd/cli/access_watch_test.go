package cli_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
)

// watchRevocation presses Enter, revokes, waits for the watch to notice, and then presses Ctrl-C.
func watchRevocation(t *testing.T, options demo.Options) (seen accessReport, revoked time.Time) {
	server, flags := serveDemo(t, options)
	saved := filepath.Join(t.TempDir(), "trace")
	cmd := command(t, append(flags, "watch", server.URL, "read_note", "id=note-a1", "--interval", "20ms", "--json", "--save", saved)...)
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	stdin, _ := cmd.StdinPipe()
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var told strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(stderr, &told)); lines.Scan(); {
		switch line := lines.Text(); {
		case strings.Contains(line, "Press Enter"):
			_, _ = io.WriteString(stdin, "\n")
		case strings.Contains(line, "marked") && revoked.IsZero():
			_, revoked = server.Revoke(), time.Now()
		case strings.Contains(line, "marked"):
			_ = cmd.Process.Signal(os.Interrupt)
		}
	}
	_ = cmd.Wait() // the exit code is checked next
	live := result{t, cmd.ProcessState.ExitCode(), stdout.String(), told.String()}.exits(0)
	opensAsItRan(live, saved, true)
	for line := range strings.Lines(mcpwalk(t, "open", saved).exits(0).prints("marked Access").stdout) {
		if isTotal := strings.Contains(line, " calls · "); !isTotal && !strings.Contains(live.stderr, line) {
			t.Errorf("open prints %q, which the watch did not:\n%s", line, live.stderr)
		}
	}
	return live.access(), revoked
}

func TestWatchSeesARevocationAtOnceWithAPerCallCheck(t *testing.T) {
	t.Parallel()
	seen, _ := watchRevocation(t, demo.Options{})
	wantRows(t, seen.Changes, "200 ok Q3 launch checklist", "200 is-error connection_revoked")
	if refusal := seen.Changes[1]; seen.Marks[0].Most == nil || refusal.Expires.Sub(refusal.At) < 50*time.Minute {
		t.Errorf("the refusal should come while the token lives: %+v", seen)
	}
}

func TestWatchSeesARevocationOnlyAtExpiryWithATokenOnlyCheck(t *testing.T) {
	t.Parallel()
	seen, revoked := watchRevocation(t, demo.Options{Check: demo.TokenOnly, TokenLifetime: 3 * time.Second})
	if len(seen.Changes) != 2 || seen.Changes[1].Outcome != "unauthorized" {
		t.Fatalf("want one change, to a 401 that no new login hides: %+v", seen.Changes)
	}
	// A JWT's exp is in whole seconds, so it can come up to one before expires_in says.
	if refusal := seen.Changes[1]; refusal.At.Before(refusal.Expires.Add(-time.Second)) || !refusal.At.After(revoked) || seen.Marks[0].Least == 0 {
		t.Errorf("access should last until the token expires: %+v", seen)
	}
}

// A server may drop the MCP session along with the grant. The 401 then comes at the new handshake.
func TestWatchDoesNotLogInForALostSession(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch revoked := calls.Load() > 0; {
		case r.URL.Path != "/mcp":
			t.Errorf("%s was requested, as for a login", r.URL)
		case revoked && r.Header.Get("Mcp-Session-Id") != "":
			w.WriteHeader(http.StatusNotFound)
		case revoked:
			w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			if gjson.GetBytes(body, "method").Str == "tools/call" {
				calls.Add(1)
			}
			w.Header().Set("Mcp-Session-Id", "one")
			answerAnything(w, body)
		}
	}))
	defer server.Close()
	seen := mcpwalk(t, "watch", server.URL+"/mcp", "read", "--protocol", "2025-11-25", "--count", "3", "--interval", "10ms", "--json").exits(0).access()
	wantRows(t, seen.Changes, "200 ok fine", "401 unauthorized invalid_token")
}

// answerAnything gives a result that does for either handshake, the tool list and a call.
func answerAnything(w http.ResponseWriter, request []byte) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,"result":{"supportedVersions":["2026-07-28"],"protocolVersion":"2025-11-25","content":[{"type":"text","text":"fine"}],
		"tools":[{"name":"read","inputSchema":{"type":"object","required":["id"]},"annotations":{"readOnlyHint":true}}]}}`, gjson.GetBytes(request, "id").Int())
}

// limited serves one public tool, and answers its second call with 429. It returns the times of the calls.
func limited(t *testing.T, retryAfter string) (url string, calls func() []time.Time) {
	var mu sync.Mutex
	var times []time.Time
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		if gjson.GetBytes(body, "method").Str == "tools/call" {
			if times = append(times, time.Now()); len(times) == 2 {
				w.Header().Set("Retry-After", retryAfter)
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
		}
		answerAnything(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []time.Time {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(times)
	}
}

func TestRepeatsHonourRetryAfter(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"call", "--repeat", "1"}, {"watch", "--count", "3", "--interval", "10ms"}, {"grid", "--ids", "a,b", "--as", "anonymous"}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			url, calls := limited(t, "1")
			mcpwalk(t, append([]string{args[0], url, "read"}, args[1:]...)...).exits(0)
			if times := calls(); len(times) != 3 || times[2].Sub(times[1]) < time.Second {
				t.Errorf("the calls came at %v", times)
			}
		})
	}
	url, calls := limited(t, "3600")
	if mcpwalk(t, "call", url, "read", "--repeat", "50").exits(1).prints("429 and asks to wait 1h0m0s"); len(calls()) != 2 {
		t.Errorf("%d calls, want none after the refusal", len(calls()))
	}
}

func TestRepeatTimesEachLegColdAndWarm(t *testing.T) {
	t.Parallel()
	// There is no room for the sessions that the hosts open at once, nor for one left behind by each sample.
	server, flags := serveDemo(t, demo.Options{Era: demo.Sessions, MaxSessions: 3})
	legs := slices.Concat(
		mcpwalk(t, "check", server.URL, "--repeat", "40", "--json").exits(0).access().Repeat,
		mcpwalk(t, append(flags, "call", server.URL, "list_notes", "--repeat", "40", "--json")...).exits(0).access().Repeat,
	)
	var got []string
	for _, leg := range legs {
		got = append(got, fmt.Sprint(leg.Leg, " ", leg.Status))
		if leg.Cold.N < 3 || leg.Cold.N+leg.Warm.N != 40 || leg.Cold.RoundTrips != 2 || leg.Warm.RoundTrips != 1 || leg.Warm.Min <= 0 || leg.Warm.P95 < leg.Warm.Min {
			t.Errorf("%+v", leg)
		}
	}
	if want := "initialize 200, tools/list 200, challenge 401, resource-metadata 200, server-metadata 200, tools/call 200"; strings.Join(got, ", ") != want {
		t.Errorf("the legs are %q", got)
	}
	mcpwalk(t, "check", server.URL, "--repeat", "1001").exits(2).tells("from 1 to 1000")
}
