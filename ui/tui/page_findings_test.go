package tui

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
	"mcpwalk/internal/mock"
)

const unproven = "the token has not passed a request that needs one"

func TestFindingsShowsTheVerdictAndEachFindingsEvidence(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{Fault: "issuer-slash"}).resize(120, 40).press("a6").sees("The chain breaks", "Hosts, predicted")
	s.press("/issuer-mismatch", enter).sees("›✗ issuer-mismatch", "Evidence:", "-Hosts, predicted").press(tab).sees("→ GET")
}

func TestFindingsSaysThatTheChainHoldsOnlyOnceTheTokenHasPassed(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().sees(unproven).press("6").sees(unproven, "-chain holds")
	s.read("note-a1").press("6").sees("The chain holds, login included")
	walked(t, mock.New(t)).sees("The chain holds, login included") // Its handshake needs the token.
}

func TestFindingsDropsWhatARetryFindsMended(t *testing.T) {
	t.Parallel()
	for fault, stale := range map[string]string{"challenge-basic": "no-pointer", "wrong-audience": "audience-unbound"} {
		s := onDemo(t, demo.Options{Fault: fault, AutoApprove: true}).press("a6").sees(stale)
		s.press("1fr").sees("-Findings ✗").press("6").sees("Verdict and hosts", "-"+stale)
	}
}

func TestFindingsTakesAPublicToolForNoProofOfTheToken(t *testing.T) {
	t.Parallel()
	m := mock.New(t).On("tools/list", mock.Answer(`{"tools":[
		{"name":"weather","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true},"securitySchemes":[{"type":"noauth"}]},
		{"name":"inbox","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`))
	m.On("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if gjson.Get(mock.BodyOf(r), "params.name").Str == "inbox" {
			m.ServeMCP(w, r)
		} else {
			m.ServeOpenly(w, r)
		}
	})
	s := walked(t, m).pick("weather").press(enter).sees("✓ ok", "r retry").press("6").sees(unproven)
	s.pick("inbox").press(enter).sees("inbox", "✓ ok", "r retry").press("6").sees("The chain holds, login included")
}

func TestFindingsListsOnlyTheLatestRemarksOfAStep(t *testing.T) {
	t.Parallel()
	repeating := func(name string) http.HandlerFunc {
		tool := `{"name":"` + name + `","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`
		return mock.Answer(`{"tools":[` + tool + `,` + tool + `]}`)
	}
	m := mock.New(t).On("tools/list", repeating("first"))
	s := walked(t, m).sees("first")
	m.On("tools/list", repeating("second"))
	s.press("r").sees("second", "enter tools").press("6").sees("Verdict and hosts", "tool-name-repeated")
	if count := strings.Count(s.frame, "tool-name-repeated"); count != 1 {
		t.Errorf("the finding is listed %d times:\n%s", count, s.frame)
	}
	m.On("tools/list", mock.Answer(mock.Tools))
	s.press("1").sees("Steps").press("r").sees("write", "enter tools").press("6").sees("Verdict and hosts", "-tool-name-repeated")
}

func TestFindingsDropsACallsWarningOnceTheSameCallIsClean(t *testing.T) {
	t.Parallel()
	m := mock.New(t).On("tools/call", func(w http.ResponseWriter, r *http.Request) {
		mock.Send(200, `{"jsonrpc":"2.0","id":`+gjson.Get(mock.BodyOf(r), "id").Raw+`,"error":{"code":-32603,"message":"Internal error"}}`)(w, r)
	})
	s := walked(t, m).pick("read").press(enter, enter).sees("internal-error", "r retry")
	m.On("tools/call", mock.Answer(`{"content":[]}`))
	s.press("r").sees("✓ ok", "r retry").press("6").sees("Verdict and hosts", "-internal-error")
}

func TestFindingsShowsBothSidesOfAnExperiment(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{Fault: "loopback-firewall"}).resize(160, 100).press("a6").sees("The chain breaks")
	s.press("/redirect-uri-spelling", enter).sees("✗ with 127.0.0.1, ✓ with localhost", "mcp --login --redirect-uri", "Y copy command")
	s.press(tab).sees("It fails with 127.0.0.1", "403 Forbidden", "It passes with localhost", "201 Created", "All that was tried")
}
