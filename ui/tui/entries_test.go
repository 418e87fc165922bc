package tui

import (
	"testing"

	"mcpwalk/demo"
	"mcpwalk/internal/mock"
)

func TestResourcesAreListedAndRead(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().press("2").sees("9 tools, 4 resources, 2 prompts", "notes://guide", "review_note")
	s.press("/guide", enter).sees("How to use these tools", "enter read").press(enter).sees("✓ ok", "Call list_notes first", `-"contents"`)
	s.press("/", ctrlU, "logo", enter, enter).sees("[image/png, ")
	s.press("/", ctrlU, "://report", enter, enter).sees("▲ 403 insufficient_scope", "missing notes:run", "enter step up")
	s.press(enter, enter, "a").sees("No report has been run").press("3").sees("4 calls")
}

func TestTemplatesAndPromptsHaveFormsWithCompletion(t *testing.T) {
	t.Parallel()
	s := onDemo(t, demo.Options{}).loggedIn().press("2/template", enter, enter).sees("Read notes://note/{id}", "ctrl+n complete")
	s.press("note-a", ctrlN).sees("›id note-a1", "The server suggests: note-a1").press(enter).sees("✓ ok", "note-a1", "1 of 15")
	s.press("/", ctrlU, "for a review", enter, enter, "note-a1", tab, "fr", ctrlN).sees("›tone frank").press(ctrlN).sees("›tone friendly")
	s.press(enter).sees("user:", "Write a friendly review").press(enter, tab, "z", ctrlN).sees("suggests nothing")
}

func TestARefusedListStopsNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	server := mock.New(t).On("initialize", mock.Answer(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{}}}`))
	server.On("resources/list", mock.NeedsWrite)
	s := walked(t, server).sees("The chain holds").press("2G").sees("resources/list refused", "-templates")
	s.press(enter).sees("▲ 403 insufficient_scope", "enter step up")
}
