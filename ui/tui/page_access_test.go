package tui

import (
	"errors"
	"regexp"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/inspect/trace"
)

func TestWatchTimesARevocationUnderBothDesigns(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().read("note-a1").press("c").sees("now trusts what it knew")
	s.press("w", tab, "100ms", enter).until("x mark", "200  ✓ ok").press("ox").until("Access has lasted", "The token lives until")
	s.press("c").until("connection_revoked", "Access lasted between").press(esc).sees("· ended")
	if !regexp.MustCompile(`(?s)200  ✓ ok {7}.*marked.*200  ⊘ isError`).MatchString(s.frame) {
		t.Errorf("the mark is not between the outcomes:\n%s", s.frame)
	}
	s.press(enter).sees("⊘ isError", "HTTP 200")
	s.replayed().press("7").sees("watch: read_note", "Access lasted between")
}

func TestWatchCountsCallsThatChangeNothing(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().read("note-a1").press("w", tab, "1ms", enter).sees("at least 100ms")
	s.press(ctrlU, "100ms", enter).waitFor(func() error {
		return when(!regexp.MustCompile(`([3-9]|\d\d) calls`).MatchString(s.frame), errors.New("the count stands still"))
	})
}

func TestGridOpensACellsExchange(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{AutoApprove: true}).press("a7").sees("press A for a grid")
	s.pick("read_note").press("A", "note-a1,note-b1", tab, tab, tab, "runner=notes:run", enter).sees("runner", "not_in_project", "▲")
	s.press(down, enter).sees("⊘ isError", `{"id":"note-b1"}`).press(esc, right, enter).sees("403 insufficient_scope", "as runner", "token 59m")
	s.press(tab).sees("→ POST").press("2", esc).sees("✓ read_note", "▲ run_report")
	s.replayed().press("7").sees("grid: read_note", "runner", "not_in_project").press(down, enter).sees(`{"id":"note-b1"}`)
}

func TestGridLogsInAgainForOtherScopes(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn()
	s.pick("read_note").press("A", "note-a1", tab, tab, tab, "bob=notes:read notes:run", enter).sees("bob", "enter approve").press(enter).sees("✓ ok", "-▲")
	s.pick("read_note").press("A", "note-a1", tab, tab, tab, "bob=notes:run", enter).sees("-✓ ok").press(enter).sees("bob", "▲")
}

func TestASavedScenarioOpensOnItsRows(t *testing.T) {
	t.Parallel()
	denied := trace.Result{Outcome: trace.CallIsError, Status: 200, Detail: "not_in_project: no"}
	s := open(t, Options{Replay: &Replay{Events: []trace.Event{
		{Survey: &trace.Survey{Kind: trace.ScenarioSurvey, Name: "projects"}},
		{Row: &trace.Row{Name: "read in A", Outcome: trace.CallOK, Status: 200}},
		{Row: &trace.Row{Name: "read in B", Line: 7, Result: denied, Expected: "ok", Missed: true}},
		{Conclusion: &trace.Conclusion{Stopped: "line 9: no such login", Skipped: []string{"read in C"}}},
	}}})
	s.sees("scenario: projects", "✓ 1 read in A 200 ok", "✗ 2 read in B 200 is-error", "Line 7 expects ok", "no such login", "1 of 3 calls ended as expected")
}
