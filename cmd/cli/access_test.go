package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"mcpwalk/demo"
	"mcpwalk/flow/scenario"
)

type accessRow struct {
	ID, Login, Outcome, Detail string
	Status                     int
	Stale                      bool
	At                         time.Time
	Expires                    time.Time `json:"token_expires"`
}

type accessSeries struct {
	N          int
	Min        float64 `json:"min_ms"`
	P95        float64 `json:"p95_ms"`
	RoundTrips int     `json:"round_trips"`
}

// accessReport is the JSON of run, grid, watch and --repeat.
type accessReport struct {
	OK                   bool
	Calls                int
	Rows, Cells, Changes []accessRow
	Marks                []struct {
		Least float64  `json:"lasted_min_ms"`
		Most  *float64 `json:"lasted_max_ms"`
	}
	Repeat []struct {
		Leg, Stopped string
		Status       int
		Cold, Warm   accessSeries
	}
}

func (r result) access() (d accessReport) {
	r.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &d); err != nil {
		r.Fatalf("%v\nstdout: %.3000s\nstderr: %.3000s", err, r.stdout, r.stderr)
	}
	return d
}

func wantRows(t *testing.T, rows []accessRow, want ...string) {
	t.Helper()
	var got []string
	for _, row := range rows {
		reason, _, _ := strings.Cut(row.Detail, ":")
		got = append(got, fmt.Sprint(row.Status, " ", row.Outcome, " ", reason, map[bool]string{true: " (stale)"}[row.Stale]))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestScenarioShowsBothDesigns(t *testing.T) {
	t.Parallel()
	same := []string{
		"200 ok []", `200 ok ["note-a1"]`, "200 ok Q3 launch checklist", "200 is-error not_in_project",
		"403 insufficient-scope insufficient_scope", "200 ok saved", "200 is-error not_in_project",
	}
	wantRows(t, mcpwalk(t, "demo", "scenario", "--json").exits(0).access().Rows,
		append(same, "200 is-error not_in_project", "200 is-error connection_revoked")...)

	junit := filepath.Join(t.TempDir(), "junit.xml")
	stale := mcpwalk(t, "demo", "scenario", "--json", "--check", "token-only", "--era", "2025-11-25", "--junit", junit).exits(1).access()
	wantRows(t, stale.Rows, append(same, "200 ok Q3 launch checklist v2 (stale)", "200 ok Q3 launch checklist v2 (stale)")...)
	if xml, _ := os.ReadFile(junit); stale.OK || time.Until(stale.Rows[8].Expires) < 50*time.Minute || !strings.Contains(string(xml), `tests="9" failures="2"`) {
		t.Errorf("%+v\n%s", stale, xml)
	}
	mcpwalk(t, "demo", "scenario", "--check", "token-only").exits(1).prints("ok, stale access", "The token lives until", "7 of 9 calls")
}

func TestScenarioSavedOnWindowsReadsTheSame(t *testing.T) {
	t.Parallel()
	crlf := strings.ReplaceAll(scenario.Example, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, content := range []string{"\ufeff" + crlf, utf16} {
		server, flags := serveDemo(t, demo.Options{NoProjects: true})
		mcpwalk(t, append(flags, "run", writeFile(t, "s.yaml", content), server.URL)...).exits(0).prints("9 of 9 calls")
	}
}

func TestScenarioIsValidatedBeforeAnythingIsSent(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was requested", r.URL) }))
	defer server.Close()
	file := writeFile(t, "s.yaml", "url: "+server.URL+"\nsteps:\n- http: POST /first\n- call: t\n  expect: fine\n- refresh: bob\n")
	mcpwalk(t, "run", file).exits(2).tells("s.yaml: line 5: expect:", "s.yaml: line 6: refresh:")
}

func TestScenarioActionsCarryOnlyTheirOwnSecretsAndMaskThem(t *testing.T) {
	t.Parallel()
	server, flags := serveDemo(t, demo.Options{})
	var authorization atomic.Value
	admin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorization.Store(r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.Copy(w, r.Body)
	}))
	defer admin.Close()
	saved := filepath.Join(t.TempDir(), "trace")
	cmd := command(t, append(flags, "run", "-v", "--save", saved, "-H", "X-Mine: my-own-header", writeFile(t, "s.yaml", `
url: `+server.URL+`
steps:
- login: me
- http: POST /owner/projects/B
- http: POST `+admin.URL+`/x
  headers: {Authorization: Bearer hunter2-literal}
  json: {note: "${ADMIN}"}
- {call: list_notes, expect: ok}`))...)
	cmd.Env = append(cmd.Env, "ADMIN=hunter2-variable")
	r := finish(t, cmd).exits(1).prints("0 of 1 call", "stopped at line 6", "418, expected 2xx")
	trace, _ := os.ReadFile(saved)
	if all := r.stdout + r.stderr + string(trace); strings.Contains(all, "hunter2") || authorization.Load() != "Bearer hunter2-literal" {
		t.Errorf("the action sent %q, and the output is\n%s", authorization.Load(), all)
	}
	_, wire, _ := strings.Cut(r.stderr, "/owner/projects/B\n")
	if sent, _, _ := strings.Cut(wire, "< HTTP"); !strings.Contains(sent, "User-Agent") || strings.Contains(sent, "Authorization") || strings.Contains(sent, "X-Mine") {
		t.Errorf("the action on the MCP origin sent\n%s", sent)
	}

	cmd = command(t, "run", writeFile(t, "s.yaml", "steps:\n- http: POST /owner/revoke\n  body: ${MCPWALK_TOKEN}\n- {call: t, expect: ok}"), server.URL)
	cmd.Env = append(cmd.Env, "MCPWALK_TOKEN=the-mcp-token")
	finish(t, cmd).exits(1).prints("not sent: the request holds an MCP token")
}

func TestScenarioPausesAndNeverLogsInBehindItsBack(t *testing.T) {
	t.Parallel()
	server, flags := serveDemo(t, demo.Options{})
	args := append(slices.Clone(flags), "run", writeFile(t, "s.yaml", `
steps:
- {call: list_notes, expect: ok}
- {call: list_notes, as: anonymous, expect: unauthorized}
- login: me
- pause: Look at the owner's page.
- http: POST /owner/revoke
- {refresh: me, expect: failed}
- {call: list_notes, expect: is-error, contains: connection_revoked}`), server.URL)
	mcpwalk(t, args...).exits(1).prints("2 of 3 calls", "line 6: the pause needs a person")
	cmd := command(t, args...)
	cmd.Stdin = strings.NewReader("\n")
	finish(t, cmd).exits(0).tells("Look at the owner's page.").prints("3 of 3 calls")
}

func TestScenarioNamesWhyALoginFailed(t *testing.T) {
	t.Parallel()
	mcpwalk(t, "demo", "scenario", "--fault", "issuer-slash").exits(1).prints("the login as reader failed").tells("issuer-mismatch")
}

func TestGrid(t *testing.T) {
	t.Parallel()
	server, flags := serveDemo(t, demo.Options{})
	grid := append(slices.Clone(flags), "grid", server.URL, "read_note", "--ids", "note-a1,note-b1")
	mcpwalk(t, grid...).exits(0).prints("note-a1 ✓ ok · Q3 launch checklist", "note-b1 ⊘ not_in_project")
	cells := mcpwalk(t, append(grid, "--json", "--as", "reader", "--as", "runner=notes:run", "--as", "anonymous")...).exits(0).access().Cells
	refusals := []string{"403 insufficient-scope insufficient_scope", "401 unauthorized login required"}
	wantRows(t, cells, slices.Concat([]string{"200 ok Q3 launch checklist"}, refusals, []string{"200 is-error not_in_project"}, refusals)...)
	if cells[4].ID != "note-b1" || cells[4].Login != "runner" {
		t.Errorf("the fifth cell is %+v", cells[4])
	}
}

func TestRepeatingAWriteNeedsConsent(t *testing.T) {
	t.Parallel()
	server, flags := serveDemo(t, demo.Options{})
	flags = append(flags, "--scope", "notes:read notes:write")
	for _, args := range [][]string{{"grid", "--ids", "note-a1"}, {"watch", "id=note-a1"}, {"call", "id=note-a1", "--repeat", "2"}} {
		mcpwalk(t, slices.Concat([]string{args[0], server.URL, "delete_note"}, args[1:], flags)...).exits(2).tells("not marked read-only", "--allow-writes")
	}
	mcpwalk(t, append(flags, "grid", server.URL, "delete_note", "--ids", "note-a1", "--allow-writes")...).exits(0).prints("ok · deleted")
}
