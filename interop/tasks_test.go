//go:build interop

package interop

import (
	"strings"
	"testing"
)

func TestTasks(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, url   string
		failureExit int
	}{
		{"of 2025-11-25", node.SDK1, 3},
		{"of the extension", node.Server2, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			done := asMachine(t, "call", c.url, "export", "--json").want(t, 0, 0)
			wantText(t, done.stdout, `"status": "completed"`)
			wantText(t, done.stdout, "exported")
			for _, f := range done.report(t).Findings {
				if strings.HasPrefix(f.Rule, "task") || strings.HasPrefix(f.Rule, "cache") || f.Rule == "result-fields-missing" {
					t.Errorf("%s: %s", f.Rule, f.Cause)
				}
			}
			wantText(t, asMachine(t, "call", c.url, "export_asking", "--input", `{"reader":"bob"}`).want(t, 0, 0).stdout, "shared with bob as viewer")
			wantText(t, asMachine(t, "call", c.url, "export_badly", "--json").want(t, c.failureExit, 0).stdout, "disk full")
			wantText(t, asMachine(t, "call", c.url, "export_forever", "--task-timeout", "300ms", "--json").want(t, 1, 0).stdout, `"cancel_asked": true`)
		})
	}
}

func TestURLElicitation(t *testing.T) {
	t.Parallel()
	const page = "https://accounts.example/link?step=1"
	for _, c := range []struct{ name, url, tool, result string }{
		{"on the reply's stream", node.SDK1, "link", "accept"},
		{"as an error", node.SDK1, "link_first", "linked"},
		{"as input_required", node.Server2, "link", "accept"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantText(t, asMachine(t, "call", c.url, c.tool).want(t, 1, 0).stderr, page)
			wantText(t, asMachine(t, "call", c.url, c.tool, "--input", "accept").want(t, 0, 0).stdout, c.result)
		})
	}
}
