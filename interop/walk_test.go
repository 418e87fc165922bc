//go:build interop

package interop

import (
	"slices"
	"strings"
	"testing"
)

func TestHealthyServers(t *testing.T) {
	t.Parallel()
	oidc, zitadel := oidcProvider(), zitadel(t)
	for _, server := range []struct {
		name, url, protocol string
		provider
		warnings []string // that it deserves
	}{
		{"sdk-1", node.SDK1, "2025-11-25", oidc, nil},
		{"sdk-1-sse", node.SSE, "2024-11-05", oidc, []string{"old-transport", "host-rejects-reply"}},
		{"server-2", node.Server2, "2026-07-28", oidc, nil},
		{"go-sdk-stateless", goSDK(t, oidc, true), "2026-07-28", oidc, nil},
		{"go-sdk-sessions", goSDK(t, oidc, false), "2025-11-25", oidc, nil},
		{"go-sdk-zitadel", goSDK(t, zitadel, true), "2026-07-28", zitadel, []string{"manual-client-only", "token-cacheable"}},
	} {
		run := func(t *testing.T, visits int, command string, args ...string) outcome {
			t.Helper()
			return mcpwalk(t, server.user, slices.Concat([]string{command, server.url}, args, server.flags)...).want(t, 0, visits)
		}
		t.Run(server.name+"/check", func(t *testing.T) {
			r := run(t, 0, "check", "--json").report(t)
			r.passed(t, "server-metadata")
			wantNoAlarm(t, r, server.warnings...)
		})
		t.Run(server.name+"/login", func(t *testing.T) {
			r := run(t, 1, "check", "--login", "--json").report(t)
			if session := r.passed(t, "session"); !strings.HasPrefix(session, server.protocol) {
				t.Errorf("the session is %q, want %s", session, server.protocol)
			}
			r.passed(t, "call")
			wantText(t, r.passed(t, "refresh"), "rotated")
			wantNoAlarm(t, r, server.warnings...)
		})
		t.Run(server.name+"/call", func(t *testing.T) {
			wantText(t, run(t, 1, "call", "list_notes").stdout, "first note")
		})
	}
}

func wantNoAlarm(t *testing.T, r report, deserved ...string) {
	t.Helper()
	for _, f := range r.Findings {
		if f.Severity != "note" && !slices.Contains(deserved, f.Rule) {
			t.Errorf("false alarm: %s %s: %s", f.Severity, f.Rule, f.Cause)
		}
	}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q is missing from:\n%s", want, got)
	}
}
