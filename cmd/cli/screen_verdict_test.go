//go:build unix

package cli_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const unproven = "the token has not passed a request that needs one"

func TestScreenSaysThatTheChainHoldsOnlyOnceTheTokenHasPassed(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo").loggedIn().sees(unproven).press("6").sees("Hosts, predicted", unproven).neverDrew("chain holds")
	s.read("note-a1").press("6").sees("The chain holds, login included")
	walked(t, newMock(t)).sees("The chain holds, login included") // its handshake needs the token
}

func TestNoReportSaysThatTheChainHoldsBeforeTheTokenHasPassed(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "walk.jsonl")
	newMock(t).do(t, "token", "--save", file).exits(0)
	mcpwalk(t, "open", file).exits(0).prints(unproven)
	mcpwalk(t, "export", file, "--as", "html").exits(0).prints(unproven)
	newMock(t).do(t, "check", "--token", mockToken).exits(0).prints("The chain holds with the given token")
}

func TestScreenTakesAPublicToolForNoProofOfTheToken(t *testing.T) {
	t.Parallel()
	m := newMock(t).on("tools/list", answer(`{"tools":[
		{"name":"weather","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true},"securitySchemes":[{"type":"noauth"}]},
		{"name":"inbox","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`))
	m.on("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if gjson.Get(bodyOf(r), "params.name").Str == "inbox" {
			m.ServeMCP(w, r)
		} else {
			m.ServeOpenly(w, r)
		}
	})
	s := walked(t, m).pick("weather").press(enter).sees("✓ ok", "r retry").press("6").sees(unproven)
	s.pick("inbox").press(enter).sees("inbox", "✓ ok", "r retry").press("6").sees("The chain holds, login included")
}

func TestScreenDropsWhatARetryFindsMended(t *testing.T) {
	t.Parallel()
	for fault, stale := range map[string]string{"challenge-basic": "no-pointer", "wrong-audience": "audience-unbound"} {
		s := onScreen(t, "demo", "--fault", fault, "--auto-approve", "--authorize", "follow").sees("enter next").press("a").sees("f fix server", "r retry")
		s.press("6").sees("Verdict and hosts", stale).press("1f").sees("repaired").press("r").sees("-Findings ✗", "-esc cancel")
		s.press("6").sees("Verdict and hosts", "-"+stale)
	}
}

func TestScreenListsOnlyTheLatestRemarksOfAStep(t *testing.T) {
	t.Parallel()
	repeating := func(name string) http.HandlerFunc {
		tool := `{"name":"` + name + `","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`
		return answer(`{"tools":[` + tool + `,` + tool + `]}`)
	}
	m := newMock(t).on("tools/list", repeating("first"))
	s := walked(t, m).sees("first")
	m.on("tools/list", repeating("second"))
	s.press("r").sees("second", "enter tools").press("6").sees("Verdict and hosts", "tool-name-repeated")
	if count := strings.Count(s.text(), "tool-name-repeated"); count != 1 {
		t.Errorf("the finding is listed %d times:\n%s", count, s.text())
	}
	m.on("tools/list", answer(mockTools))
	s.press("1").sees("Steps").press("r").sees("write", "enter tools").press("6").sees("Verdict and hosts", "-tool-name-repeated")
}

func TestScreenDropsACallsWarningOnceTheSameCallIsClean(t *testing.T) {
	t.Parallel()
	m := newMock(t).on("tools/call", func(w http.ResponseWriter, r *http.Request) {
		send(200, `{"jsonrpc":"2.0","id":`+gjson.Get(bodyOf(r), "id").Raw+`,"error":{"code":-32603,"message":"Internal error"}}`)(w, r)
	})
	s := walked(t, m).pick("read").press(enter, enter).sees("internal-error", "r retry")
	m.on("tools/call", answer(`{"content":[]}`))
	s.press("r").sees("✓ ok", "r retry").press("6").sees("Verdict and hosts", "-internal-error")
}

func TestScreenRemarksOnALoginSettingThatItDoesNotUse(t *testing.T) {
	t.Parallel()
	cmd := command(t, "--config", "mcp.json")
	cmd.Dir = filepath.Dir(configured(t, "mcp.json", newMock(t), `"oauth": {"tokenUrl": "https://auth.example/token"}`))
	inTerminal(t, cmd, 80, 24).sees("oauth.tokenUrl is not used by mcpwalk", "enter next")
}
