package demo_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"mcpwalk/demo"
)

const (
	readA1    = `{"id":"note-a1"}`
	firstEdit = `{"id":"note-a1","text":"Q3 launch checklist v2","expected_version":1,"idempotency_key":"k1"}`
)

// outcome is the status, then a result's text, a denial's reason code or a challenge's error.
func outcome(r reply) string {
	text := r.get("result.content.0.text")
	if code := capture(`error="(\w+)"`, r.header.Get("WWW-Authenticate")); code != "" {
		text = code
	} else if r.get("result.isError") == "true" {
		code, _, _ := strings.Cut(text, ":")
		text = "denied " + code
	}
	return fmt.Sprint(r.status, " ", text)
}

func (h *host) own(method, path, body string) {
	expect(h.t, h.do(method, h.OwnerURL+path, body), "^200")
}

func TestNineRows(t *testing.T) {
	shared := []string{`200 []`, `200 ["note-a1"]`, "200 Q3 launch checklist", "200 denied not_in_project",
		"403 insufficient_scope", "200 saved", "200 denied not_in_project"}
	for check, ending := range map[demo.Check][]string{
		demo.PerCall:   {"200 denied not_in_project", "200 denied connection_revoked"},
		demo.TokenOnly: {"200 Q3 launch checklist v2", "200 Q3 launch checklist v2"},
	} {
		h := start(t, demo.Options{Check: check, AutoApprove: true, NoProjects: true})
		var rows []string
		row := func(tokens reply, tool, args string) {
			rows = append(rows, outcome(h.call(tokens.token(), tool, args)))
		}
		reader := h.login("notes:read")
		row(reader, "list_notes", "{}")
		h.own(http.MethodPost, "/projects/A", "")
		reader = h.refresh(reader)
		row(reader, "list_notes", "{}")
		row(reader, "read_note", readA1)
		row(reader, "read_note", `{"id":"note-b1"}`)
		row(reader, "edit_note", firstEdit)
		h.register("none", callback) // a new client shares the connection
		row(h.login("notes:read notes:write"), "edit_note", firstEdit)
		h.own(http.MethodPost, "/notes/note-a1/move", `{"project":"B"}`)
		row(reader, "read_note", readA1)
		h.own(http.MethodPost, "/notes/note-a1/move", `{"project":"A"}`)
		h.own(http.MethodDelete, "/projects/A", "")
		row(reader, "read_note", readA1)
		h.own(http.MethodPost, "/revoke", "")
		row(reader, "read_note", readA1)
		if want := slices.Concat(shared, ending); !slices.Equal(rows, want) {
			t.Errorf("%s:\n got %q\nwant %q", check, rows, want)
		}
	}
}

func TestWrites(t *testing.T) {
	h := start(t, demo.Options{AutoApprove: true})
	token := h.login("notes:read notes:write").token()
	for _, step := range [][3]string{
		{"edit_note", firstEdit, "saved"},
		{"edit_note", firstEdit, "saved"},
		{"edit_note", strings.Replace(firstEdit, "v2", "v3", 1), "denied idempotency_conflict"},
		{"edit_note", strings.Replace(firstEdit, "k1", "k2", 1), "denied version_conflict"},
		{"edit_note", readA1, "denied validating"},
		{"delete_note", `{"id":"note-a1","expected_version":2}`, "deleted"},
		{"read_note", readA1, "denied not_found"},
	} {
		expect(t, outcome(h.call(token, step[0], step[1])), "^200 "+step[2])
	}
}

func TestOwnerPage(t *testing.T) {
	h := start(t, demo.Options{AutoApprove: true})
	expect(t, h.fetch(h.OwnerURL), "None is active")
	token := h.login("").token()
	press := func(want string, pairs ...string) {
		t.Helper()
		expect(t, h.submit(h.OwnerURL, formOf(pairs...)), "^303")
		expect(t, outcome(h.call(token, "read_note", readA1)), want)
	}
	press("not_in_project", "action", "move", "note", "note-a1", "project", "B")
	press("Q3 launch", "action", "add", "project", "B")
	press("approver_lost_access", "action", "suspend")
	expect(t, h.fetch(h.OwnerURL), "Project B <small>added.*has lost access.*note-a1 in project B")
	press("Q3 launch", "action", "restore")
	press("connection_revoked", "action", "revoke")
	h.SetCheck(demo.TokenOnly)
	expect(t, outcome(h.call(token, "list_notes", "{}")), `^200 \[\]`)
	expect(t, jwtPart(h.login("").token(), 1), `"connection":"conn-2"`)

	expect(t, h.AddProject("Z"), `unknown project "Z": use A, B or C`)
	expect(t, h.MoveNote("note-z", "A"), `unknown note`)
	expect(t, h.do(http.MethodPost, h.OwnerURL+"/notes/note-a1/move", "B"), `^400.*must be JSON`)
}
