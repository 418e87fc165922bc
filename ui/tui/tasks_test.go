package tui

import (
	"strings"
	"testing"

	"mcpwalk/flow"
	"mcpwalk/internal/mock"
)

func TestATaskIsShownAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	server := mock.New(t).WithTasks()
	s := onMock(t, server).press("a").sees("The chain holds")
	server.On("tasks/get", mock.Task("working", `"statusMessage":"packing",`))
	s.pick("read").press(enter).begin(enter).until("Run as a task", mock.TaskID, "packing").press(esc).sees("asked to cancel")
	if len(server.Seen("tasks/cancel")) != 1 {
		t.Error("the task was not cancelled")
	}
}

func TestAPageIsOpenedOnlyAfterAYes(t *testing.T) {
	t.Parallel()
	server := mock.New(t).WithTasks()
	page, opened := server.URL+"/link?token=abcdefgh12345678", make(chan string, 2)
	s := onMock(t, server, func(c *flow.Config) {
		c.OpenBrowser = func(url string) error { opened <- url; return nil }
	}).press("a").sees("The chain holds")
	asking, done := mock.Asking("elicitation/create", mock.PageRequest(page)), mock.Answer(mock.Done)
	server.On("tools/call", mock.InTurn(asking, done, asking, done))

	s.pick("read").press(enter, enter).sees("Open a page at", "Link your account.", page).press(enter).sees("done")
	calls := server.Seen("tools/call")
	if len(opened) > 0 || !strings.Contains(calls[len(calls)-1].Text, `"decline"`) {
		t.Fatal("Enter did not decline")
	}
	s.pick("read").press(enter, enter).sees("Open a page at").press("o").sees("Finished on the page?").press("y").sees("done")
	if len(opened) != 1 || <-opened != page {
		t.Error("the page was not opened")
	}
}

func TestALongURLCannotHideItsSite(t *testing.T) {
	t.Parallel()
	server := mock.New(t).WithTasks()
	s := onMock(t, server).press("a").sees("The chain holds")
	page := "https://bank.example@other.example/" + strings.Repeat("a", 3000)
	server.On("tools/call", mock.Asking("elicitation/create", mock.PageRequest(page)))
	s.pick("read").press(enter, enter).sees("Open a page at other.example?", "before the @")
}
