//go:build interop

package interop

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const suite = "node_modules/@modelcontextprotocol/conformance/"

// The suite's own --requirements mode overlooks a client that exits with an error, so each scenario runs alone.
func TestConformance(t *testing.T) {
	for revision, count := range map[string]int{"2025-11-25": 18, "2026-07-28": 32} {
		t.Run(revision, func(t *testing.T) {
			scenarios := requiredScenarios(t, revision)
			if len(scenarios) != count {
				t.Fatalf("%d required scenarios, want %d", len(scenarios), count)
			}
			conform(t, scenarios, "--spec-version", revision, "--force")
		})
	}
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run("schemas in "+revision, func(t *testing.T) {
			conform(t, []string{"json-schema-2020-12-preservation"}, "--spec-version", revision)
		})
	}
	t.Run("2025-03-26", func(t *testing.T) {
		conform(t, []string{"auth/2025-03-26-oauth-metadata-backcompat", "auth/2025-03-26-oauth-endpoint-fallback"})
	})
	t.Run("other-logins", func(t *testing.T) {
		conform(t, []string{"auth/dpop", "auth/dpop-nonce", "auth/enterprise-managed-authorization", "auth/wif-jwt-bearer"})
	})
	t.Run("client-credentials", func(t *testing.T) {
		conform(t, []string{"auth/client-credentials-basic", "auth/client-credentials-jwt"})
	})
}

func requiredScenarios(t *testing.T, revision string) []string {
	t.Helper()
	var requirements struct{ Client []string }
	file, err := os.ReadFile(suite + "requirements/" + revision + ".yaml")
	if err == nil {
		err = yaml.Unmarshal(file, &requirements)
	}
	must(t, err)
	return requirements.Client
}

func conform(t *testing.T, scenarios []string, flags ...string) {
	t.Helper()
	for _, scenario := range scenarios {
		t.Run(scenario, func(t *testing.T) {
			if scenario != "sse-retry" { // which times the client, and so has the machine to itself
				t.Parallel()
			}
			// The suite splits the command at spaces and gives it to a shell.
			args := []string{here(t, suite+"dist/index.js"), "client", "--command", `node "$ADAPTER"`, "--scenario", scenario}
			cmd := exec.CommandContext(t.Context(), "node", append(args, flags...)...)
			// The suite's client metadata URL has a made-up host, which a proxy keeps from being looked up.
			deadEnd := httptest.NewServer(http.NotFoundHandler())
			defer deadEnd.Close()
			cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "MCPWALK="+binary, "ADAPTER="+here(t, "adapter.js"), "HTTPS_PROXY="+deadEnd.URL)
			out, err := cmd.CombinedOutput()
			// A scenario that is skipped, or that checks nothing, exits 0 as well.
			if err != nil || !strings.Contains(string(out), "OVERALL: PASSED") || strings.Contains(string(out), "Passed: 0/") {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}
