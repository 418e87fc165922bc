package cli_test

import (
	"encoding/base64"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpwalk/demo"
)

func TestSecretEchoedInAnotherFormIsMasked(t *testing.T) {
	const key, telling = "Zq8/Kp+Lm3=Xw7Rt5Yb2Nc&Qq1Ww2", "Xw7Rt"
	encoded := base64.StdEncoding.EncodeToString([]byte(key))
	m := newMock(t).on("tools/call", send(500, strings.Join([]string{"Zq8/Kp%2BLm3%3DXw7Rt5Yb2Nc%26Qq1Ww2", html.EscapeString(key), key[:20] + "...", encoded}, " ")))
	m.on("/s/Aa91KdLs0PqWeXw7Rt5Yb2Nc/mcp", m.ServeMCP)
	for _, flags := range [][]string{
		{m.endpoint, "-H", "X-Acme: " + key},
		{m.endpoint, "--param", "id_token_hint=" + key},
		{m.URL + "/s/Aa91KdLs0PqWeXw7Rt5Yb2Nc/mcp?pat=Bb12Xw7Rt5Yb2NcQq", "--token", mockToken, "-H", "X-Acme: " + key},
	} {
		file := filepath.Join(t.TempDir(), "walk.jsonl")
		r := mcpwalk(t, append([]string{"call", flags[0], "read", "-v", "--authorize", "follow", "--save", file}, flags[1:]...)...).exits(1).tells("500")
		saved, _ := os.ReadFile(file)
		if all := r.stdout + r.stderr + string(saved); strings.Contains(all, telling) || strings.Contains(all, encoded[:20]) {
			t.Errorf("%v: a secret shows in %s", flags[1:], r.stderr)
		}
	}
}

func TestSavedScenarioKeepsItsMisses(t *testing.T) {
	for check, code := range map[demo.Check]int{demo.PerCall: 0, demo.TokenOnly: 1} {
		file := filepath.Join(t.TempDir(), "run.jsonl")
		mcpwalk(t, "demo", "scenario", "--check", string(check), "--save", file).exits(code)
		mcpwalk(t, "open", file).exits(code).prints([]string{"9 of 9", "7 of 9"}[code])
		if code == 1 {
			mcpwalk(t, "export", file, "--as", "markdown").exits(0).prints("stale access", "read, after revoking")
		}
	}
}

func TestJUnitDestroysNoOtherFile(t *testing.T) {
	const scenario = "steps: [{call: read, expect: ok}]"
	m, file := newMock(t), writeFile(t, "mine.yaml", scenario)
	for _, path := range []string{file, filepath.Join(file, "below", "report.xml")} {
		mcpwalk(t, "run", file, m.endpoint, "--junit", path).exits(2).tells("--junit")
	}
	if content, _ := os.ReadFile(file); string(content) != scenario || len(m.seen()) > 0 {
		t.Errorf("the file is now %q, after %d requests", content, len(m.seen()))
	}
	report := filepath.Join(t.TempDir(), "report.xml")
	for range 2 {
		m.do(t, "check", "--junit", report).exits(0)
	}
}

func TestOrdinaryTextInAResultIsNotMasked(t *testing.T) {
	const said = "user_01HXAMPLE0123456789 deployed PROJ-12 with oauth2"
	m := newMock(t).open().on("tools/call", answer(`{"content":[{"type":"text","text":"`+said+`"}]}`))
	r := mcpwalk(t, "call", m.endpoint+"?auth=oauth2&projectKey=PROJ-12", "read", "--token", "user_01HXAMPLE0123456789:grant:s3cret")
	if r.exits(0).stdout != said {
		t.Errorf("printed %q", r.stdout)
	}
}
