package demo

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	reportStep = 60 * time.Millisecond
	thumbnail  = "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAIAQMAAAD+wSzIAAAABlBMVEXu8P9PRuUSnaEYAAAAEklEQVR4nGNgYKhjgOAKIGYAAA08AXXBtvFXAAAAAElFTkSuQmCC" // an 8x8 PNG

	idField      = `"id":{"type":"string","description":"The note's id, such as note-a1.","examples":["note-a1"]}`
	textField    = `"text":{"type":"string","description":"The note's new text."}`
	versionField = `"expected_version":{"type":"integer","minimum":1,"description":"The version last read. A new note is at 1."}`
	keyField     = `"idempotency_key":{"type":"string","minLength":1,"description":"Any text. Repeating it repeats the answer, not the write."}`
	stepsField   = `"steps":{"type":"integer","minimum":1,"maximum":1000,"default":5,"description":"How many steps of 60 ms to take."}`
	shareFields  = `"with":{"type":"string","title":"Share with","default":"team@example.com"},` +
		`"role":{"type":"string","title":"Role","enum":["viewer","editor"],"default":"viewer"},` +
		`"notify":{"type":"boolean","title":"Send a notification","default":true}`
)

// object is a JSON Schema. It is written as text, so that a form shows the fields in this order.
func object(properties, required string) json.RawMessage {
	if required != "" {
		required = `,"required":[` + required + `]`
	}
	return json.RawMessage(`{"type":"object","properties":{` + properties + `}` + required + `}`)
}

type noteArgs struct {
	ID      string `json:"id"`
	Text    string `json:"text"`
	Version int    `json:"expected_version"`
	Key     string `json:"idempotency_key"`
}

type reportArgs struct {
	Steps int `json:"steps"`
}

func (s *Server) tools() []tool {
	b := s.notes
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)}
	changing := &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
	destructive := &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)}
	byID := object(idField, `"id"`)
	return []tool{
		newTool("list_notes", "List the ids of the notes that this connection can reach.", readOnly, object("", ""), scopeRead, b.listNotes),
		newTool("read_note", "Read a note's text and version.", readOnly, byID, scopeRead, b.readNote),
		newTool("edit_note", "Replace a note's text.", changing,
			object(idField+","+textField+","+versionField+","+keyField, `"id","text","expected_version","idempotency_key"`), scopeWrite, b.editNote),
		newTool("delete_note", "Delete a note for good.", destructive,
			object(idField+","+versionField+","+keyField, `"id"`), scopeWrite, b.deleteNote),
		newTool("run_report", "Count the notes slowly, reporting progress.", changing, object(stepsField, ""), scopeRun, b.runReport),
		newTool("share_note", "Ask who should see a note. The demo sends nothing.", changing, byID, scopeWrite, b.shareNote),
		newTool("preview_note", "Show a note as data, a thumbnail and a link.", readOnly, byID, scopeRead, b.previewNote),
		newTool(exportTool, "Export the notes, as a task if the client takes one.", changing, object("", ""), scopeRun, b.exportNotes),
		newTool("link_calendar", "Connect a calendar, on a page in the browser.", changing, object("", ""), scopeWrite, s.linkCalendar),
	}
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func (b *notebook) listNotes(_ context.Context, c call[struct{}]) (*mcp.CallToolResult, error) {
	ids, err := b.list(c.access)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(ids)
	return textResult(string(text)), err
}

func (b *notebook) readNote(_ context.Context, c call[noteArgs]) (*mcp.CallToolResult, error) {
	n, err := b.read(c.access, c.args.ID)
	result := textResult(n.Text)
	result.StructuredContent = n
	return result, err
}

func (b *notebook) editNote(_ context.Context, c call[noteArgs]) (*mcp.CallToolResult, error) {
	return textResult("saved"), b.apply(c.access, c.args.Key, write{note: c.args.ID, version: c.args.Version, text: c.args.Text})
}

func (b *notebook) deleteNote(_ context.Context, c call[noteArgs]) (*mcp.CallToolResult, error) {
	return textResult("deleted"), b.apply(c.access, c.args.Key, write{note: c.args.ID, version: c.args.Version, delete: true})
}

func (b *notebook) runReport(ctx context.Context, c call[reportArgs]) (*mcp.CallToolResult, error) {
	ids, err := b.list(c.access)
	if err != nil {
		return nil, err
	}
	for step := 1; step <= c.args.Steps; step++ {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(reportStep):
		}
		if token := c.Params.GetProgressToken(); token != nil {
			err := c.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: float64(step), Total: float64(c.args.Steps),
				Message: fmt.Sprintf("step %d of %d", step, c.args.Steps),
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return textResult(fmt.Sprintf("report done; notes within reach: %d", len(ids))), nil
}

// shareNote runs twice. For clients before 2026-07-28, the SDK turns its question into elicitation/create.
func (b *notebook) shareNote(_ context.Context, c call[noteArgs]) (*mcp.CallToolResult, error) {
	n, err := b.read(c.access, c.args.ID)
	if err != nil {
		return nil, err
	}
	answer, answered := c.Params.InputResponses["share"].(*mcp.ElicitResult)
	switch capabilities := c.ClientCapabilities(); {
	case capabilities == nil || capabilities.Elicitation == nil:
		return nil, errors.New("elicitation_required: the client did not declare the elicitation capability")
	case !answered:
		question := &mcp.ElicitParams{Mode: "form", Message: `Who should see "` + n.Text + `"?`, RequestedSchema: object(shareFields, "")}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"share": question}}, nil
	case answer.Action != "accept":
		return textResult("not shared"), nil
	}
	with, _ := answer.Content["with"].(string)
	role, _ := answer.Content["role"].(string)
	return textResult(fmt.Sprintf("shared %s with %s as %s", n.ID, cmp.Or(with, "team@example.com"), cmp.Or(role, "viewer"))), nil
}

func (b *notebook) previewNote(_ context.Context, c call[noteArgs]) (*mcp.CallToolResult, error) {
	n, err := b.read(c.access, c.args.ID)
	if err != nil {
		return nil, err
	}
	text, textErr := json.Marshal(n)
	image, imageErr := base64.StdEncoding.DecodeString(thumbnail)
	return &mcp.CallToolResult{StructuredContent: n, Content: []mcp.Content{
		&mcp.TextContent{Text: string(text)},
		&mcp.ImageContent{MIMEType: "image/png", Data: image},
		&mcp.ResourceLink{URI: guideURI, Name: "guide", MIMEType: "text/plain"},
	}}, errors.Join(textErr, imageErr)
}
