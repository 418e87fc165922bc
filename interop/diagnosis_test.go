//go:build interop

package interop

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"
)

var serve = flag.String("serve", "", "keep this stack or mistake running, and print its URLs")

// answer is what the verdict on a mistake must be. The phrases are looked for in its cause, evidence and fix, in any case.
type answer struct {
	rule, owner string
	says        []string
}

const (
	onProxy    = "proxy"
	onServer   = "MCP server"
	onProvider = "authorization server"
)

func says(phrases ...string) []string { return phrases }

var answers = map[string]answer{
	"nginx-adds-slash":              {"redirect-drops-post", onProxy, says("location /mcp")},
	"nginx-buffers-stream":          {"sse-no-endpoint", onProxy, says("proxy_buffering off")},
	"nginx-drops-query":             {"authorization-refused", onProxy, says("$is_args$args")},
	"nginx-limits-body":             {"body-too-large", onProxy, says("client_max_body_size")},
	"nginx-limits-headers":          {"header-too-large", onProxy, says("large_client_header_buffers")},
	"nginx-wrong-upstream":          {"bad-gateway", onProxy, says("upstream")},
	"haproxy-drops-token":           {"authorization-header-lost", onProxy, says("Missing Authorization header")},
	"provider-replicas-own-storage": {"client-unknown", onProvider, says("instances")},
	"fastmcp-inner-base-url":        {"resource-other-origin", onServer, says("public")},
	"python-sdk-inner-url":          {"resource-other-origin", onServer, says("public")},
	"python-sdk-refuses-host":       {"host-header-refused", onServer, says("TransportSecuritySettings")},
	"typescript-plain-error":        {"bad-token-status", onServer, says("InvalidTokenError")},
}

func TestHealthyStacks(t *testing.T) {
	t.Parallel()
	for name, s := range healthyStacks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantNoAlarm(t, wantWorking(t, s))
		})
	}
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	for name, want := range answers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := mistakes[name]
			want.check(t, checkStack(t, m.stack, m.flags...).want(t, 1, 0).report(t).Verdict)
		})
	}
}

func TestFixesCure(t *testing.T) {
	t.Parallel()
	for name, m := range mistakes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantWorking(t, m.fixed(), m.flags...)
		})
	}
}

// TestServe is for trying a stack by hand: interop/run -run Serve -v -timeout 0 -serve NAME.
func TestServe(t *testing.T) {
	if *serve == "" {
		t.Skip("-serve names no stack")
	}
	interrupted, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if s, ok := healthyStacks[*serve]; ok {
		fmt.Println("healthy:", s.start(t))
	} else if m, ok := mistakes[*serve]; ok {
		fmt.Println("faulty:", m.stack.start(t))
		fmt.Println("fixed:", m.fixed().start(t))
	} else {
		t.Fatalf("no stack or mistake is named %q", *serve)
	}
	fmt.Printf("Interrupt process %d to stop.\n", os.Getpid())
	<-interrupted.Done()
}

func checkStack(t *testing.T, s stack, flags ...string) outcome {
	t.Helper()
	return mcpwalk(t, nobody, slices.Concat([]string{"check", s.start(t), "--login", "--authorize", "follow", "--json"}, flags)...)
}

// wantWorking ends the test unless a login, a call and a refresh pass with no error.
func wantWorking(t *testing.T, s stack, flags ...string) report {
	t.Helper()
	r := checkStack(t, s, flags...).want(t, 0, 0).report(t)
	r.passed(t, "call")
	r.passed(t, "refresh")
	return r
}

func (want answer) check(t *testing.T, got *finding) {
	t.Helper()
	if got.Rule != want.rule || got.Owner != want.owner {
		t.Errorf("got %s on the %s, want %s on the %s", got.Rule, got.Owner, want.rule, want.owner)
	}
	text := strings.ToLower(got.Cause + "\n" + got.Seen + "\n" + got.Fix)
	for _, phrase := range want.says {
		wantText(t, text, strings.ToLower(phrase))
	}
}
