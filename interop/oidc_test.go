//go:build interop

package interop

import (
	"net/url"
	"slices"
	"strings"
	"testing"
)

func TestStepUpAsksForTheUnionOfScopes(t *testing.T) {
	t.Parallel()
	for name, endpoint := range map[string]string{"sdk-1": node.SDK1, "sdk-1-sse": node.SSE, "server-2": node.Server2} {
		t.Run(name, func(t *testing.T) {
			o := mcpwalk(t, oidcProvider().user, "call", endpoint, "write_note", "text=hello").want(t, 0, 2)
			wantText(t, o.stdout, "wrote hello")
			for i, want := range [][]string{{"notes:read", "offline_access"}, {"notes:read", "notes:write", "offline_access"}} {
				visit, err := url.Parse(o.visits[i])
				must(t, err)
				if got := slices.Sorted(strings.FieldsSeq(visit.Query().Get("scope"))); !slices.Equal(got, want) {
					t.Errorf("authorization %d asked for %v, want %v", i+1, got, want)
				}
			}
		})
	}
}

func TestStepUpOnGoSDK(t *testing.T) {
	t.Parallel()
	p := oidcProvider()
	o := mcpwalk(t, p.user, "call", goSDK(t, p, true), "list_notes", "--scope", "notes:write").want(t, 0, 2)
	wantText(t, o.stdout, "first note")
	wantText(t, o.stderr, "403: needs notes:read")
}

func TestNoStepUpNamesTheMissingScope(t *testing.T) {
	t.Parallel()
	o := mcpwalk(t, oidcProvider().user, "call", node.SDK1, "write_note", "text=hello", "--no-step-up").want(t, 4, 1)
	wantText(t, o.stdout+o.stderr, "notes:write")
}

func TestAuditRaisesNoFalseAlarm(t *testing.T) {
	t.Parallel()
	r := mcpwalk(t, oidcProvider().user, "check", node.SDK1, "--login", "--audit", "--audit-tool", "write_note", "--json").want(t, 0, 3).report(t)
	refused := 0
	for _, x := range r.Exchanges {
		if x.Step == "audit" && x.Status/100 == 4 {
			refused++
		}
	}
	if refused != 6 {
		t.Errorf("%d requests were refused, want the scope, the audience, the redirect URI, the verifier, the refresh token and the code", refused)
	}
	wantNoAlarm(t, r)
}

func TestClientCredentialsTokenWorksInALaterRun(t *testing.T) {
	t.Parallel()
	token := strings.TrimSpace(asMachine(t, "token", node.Server2).want(t, 0, 0).stdout)
	wantText(t, mcpwalk(t, nobody, "call", node.Server2, "list_notes", "--token", token).want(t, 0, 0).stdout, "first note")

	r := mcpwalk(t, nobody, "check", node.SDK1, "--token", token, "--json").want(t, 1, 0).report(t)
	wantText(t, r.Verdict.Rule, "audience")
}

func TestCancelledLoginIsNamed(t *testing.T) {
	t.Parallel()
	r := mcpwalk(t, person{submit("a[href$=abort]")}, "check", node.SDK1, "--login", "--json").want(t, 1, 1).report(t)
	wantText(t, r.Verdict.Seen, "End-User aborted interaction")
}
