package tui

import (
	"strings"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/internal/mock"
)

func TestToolsSaysWhyItIsEmpty(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{Fault: "tls-untrusted"}).press("2").sees("not listed yet", "a run all")
	s.press("a").sees("✗ Connect").press("2").sees("stopped before the tools were listed")
}

func TestToolsFiltersAsOneTypes(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().press(enter).sees("9 tools", "✓ list_notes", "▲ edit_note", "/ filter")
	s.press("/delete").sees("1 of 15", "-read_note").press(enter, tab).sees(`"destructiveHint": true`, "esc back")
	s.press("/x", enter).sees("Nothing matches").press(esc).sees("9 tools").press(esc).sees("Steps")
}

func TestToolsShowsADenialAndAStepUp(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().read("note-b1").sees("⊘ isError", "not_in_project", "will not help", "-step up")
	s.pick("edit_note").press(enter, "note-a1", enter, "new text", enter, "1", enter, "key-1", enter).sees("Call edit_note?")
	s.press("y").sees("▲ 403 insufficient_scope", "missing notes:write", "enter step up").press(enter, enter, "a").sees("✓ ok", "saved")
}

func TestToolsShowsProgressCancelsAndFillsTheServersForm(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}, withEveryScope).loggedIn()
	s.pick("run_report").press(enter, "1000", enter).begin("y").until("/1000", "esc cancel").press(esc).sees("run_report: Cancelled", "enter call")
	s.pick("share_note").press(enter, "note-a1", enter, "y").sees("Who should see", "team@example.com")
	s.press("ops@example.com", tab, "  ", enter).sees("shared note-a1 with ops@example.com as editor")
	s.press("m", enter).sees("✓ ok", `"resources"`)
}

func TestFormLeavesOutTheBoundsOfEveryInteger(t *testing.T) {
	t.Parallel()
	s, _ := onTool(t, `{"properties":{"n":{"type":"integer","minimum":1,"maximum":9007199254740991}}}`)
	s.press(enter).sees("integer, at least 1", "-at most")
}

func TestFormLeavesDefaultsToTheServerAndRemembers(t *testing.T) {
	t.Parallel()
	s, server := onTool(t, `{"required":["unit"],"properties":{"n":{"type":"integer","default":5},"unit":{"type":"string","default":"kg"},`+
		`"s":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null}}}`)
	s.press(enter).sees("5 (default)", "-null").press(enter).sees(`read {"unit":"kg"}`)
	s.press(enter, "100", enter).sees(`read {"n":100,`, "enter call")
	s.press(enter).sees("›n 100").press("7", esc).sees("-Call read", "enter call").press(enter).sees("›n 7")
	s.press(right, "0", enter).sees(`read {"n":70,`)
	wantArguments(t, server, `{"unit":"kg"}`, `{"n":100,"unit":"kg"}`, `{"n":70,"unit":"kg"}`)
}

func TestFormReadsReferencesBoundsAndNestedObjects(t *testing.T) {
	t.Parallel()
	s, server := onTool(t, `{"$defs":{"Colour":{"type":"string","enum":["red","green"]},"Size":{"type":"integer","minimum":1,"maximum":5}},`+
		`"properties":{"n":{"$ref":"#/$defs/Size"},"colour":{"anyOf":[{"$ref":"#/$defs/Colour"},{"type":"null"}]},`+
		`"at":{"type":"object","required":["x"],"properties":{"x":{"type":"number"},"y":{"type":"string"}},"description":"`+strings.Repeat("long ", 25)+`tail"}}}`)
	s.press(enter, "6", enter).sees("✗ n ", "sends it anyway")
	s.press(ctrlU, "5", tab, "  ", tab).sees("‹ green ›", "›at.x", "at.y").press("1", enter).sees("✓ ok")
	wantArguments(t, server, `{"at":{"x":1},"colour":"green","n":5}`)
}

const nestedSchema = `{"type":"object","required":["owner"],"properties":{` +
	`"owner":{"type":"object","required":["email"],"properties":{"email":{"type":"string"},"role":{"enum":["admin","guest"],"default":"guest"}}},` +
	`"tags":{"type":"array","items":{"type":"string","enum":["a","7"]}},` +
	`"rows":{"type":"array","items":{"type":"object","properties":{"n":{"type":"integer"}}}},` +
	`"limits":{"type":"object","required":["most"],"properties":{"most":{"type":"integer","default":3}}}}}`

func TestFormFollowsObjectsAndArraysAndSendsAnyway(t *testing.T) {
	t.Parallel()
	s, server := onTool(t, nestedSchema)
	s.press(enter).sees("owner.email*", "‹ guest (default) ›", "any of a, 7, separated by commas", "limits.most 3 (default)")
	s.press("x@y", tab, tab, "a, 7", tab, ctrlN, ctrlN, enter).sees("✓ ok")
	s.press(enter).sees("owner.email* x@y").press(tab, tab, "z", tab, enter).sees("›tags", "sends it anyway").press(enter).sees("✓ ok")
	const rest = `{"owner":{"email":"x@y"},"rows":[{"n":0},{"n":0}],`
	wantArguments(t, server, rest+`"tags":["a","7"]}`, rest+`"tags":["z"]}`)
}

func TestFormTakesASchemaThatRefersToItself(t *testing.T) {
	t.Parallel()
	s, server := onTool(t, `{"$defs":{"Loop":{"$ref":"#/$defs/Loop"}},"properties":{"loop":{"$ref":"#/$defs/Loop"},"child":{"$ref":"#"}}}`)
	s.press(enter).sees("child.child.child.loop").press(tab, "1", enter).sees("✓ ok")
	wantArguments(t, server, `{"child":{"loop":1}}`)
}

func TestRawJSONStartsFromASkeleton(t *testing.T) {
	t.Parallel()
	s, server := onTool(t, nestedSchema)
	s.press(enter, ctrlR).sees(`"most": 3`).press(ctrlR).sees("owner.email*").press(ctrlR, enter).sees("✓ ok")
	wantArguments(t, server, `{"limits":{"most":3},"owner":{"email":"","role":"guest"},"rows":[{"n":0}],"tags":["a"]}`)
}

func TestToolsCallsAWritingToolOnlyAfterAYes(t *testing.T) {
	t.Parallel()
	server := mock.New(t)
	s := walked(t, server)
	s.press(enter, enter).sees("Call write?").press(enter).sees("-Call write?", "enter call").press(enter, "y").sees("✓ ok", "enter call")
	s.press("r").sees("Call write?").press(esc, "m", "tools/call", tab, `{"name":"write"}`, enter).sees("Call write?", `{"name":"write"}`).press("n")
	if calls := server.Seen("tools/call"); len(calls) != 1 {
		t.Errorf("%d calls, want 1", len(calls))
	}
}
