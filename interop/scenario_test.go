//go:build interop

package interop

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestScenario(t *testing.T) {
	t.Parallel()
	type row struct {
		Status  int
		Outcome string
	}
	want := []row{{401, "unauthorized"}, {200, "ok"}, {403, "insufficient-scope"}, {200, "ok"}}
	for name, endpoint := range map[string]string{"sdk-1": node.SDK1, "server-2": node.Server2} {
		t.Run(name, func(t *testing.T) {
			var table struct{ Rows []row }
			o := mcpwalk(t, oidcProvider().user, "run", "testdata/notes.yaml", endpoint, "--json").want(t, 0, 2)
			must(t, json.Unmarshal([]byte(o.stdout), &table))
			if !slices.Equal(table.Rows, want) {
				t.Errorf("rows %v, want %v", table.Rows, want)
			}
		})
	}
}
