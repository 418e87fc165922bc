package detail

import (
	"cmp"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// effectWidth is that of the last column of a list of tools and entries.
const effectWidth = len("destructive")

// EntryRow is a resource, a template or a prompt, or anything that is no longer listed.
func EntryRow(key, noun string, change chain.ListChange, width int) string {
	name := text.ClipMiddle(key, width-effectWidth-4-len(change))
	if change == chain.Removed {
		name = faint(name)
	}
	return pane.Spread(faint("· ")+name+changeMark(change), faint(text.Pad(noun, effectWidth)), width)
}

func changeMark(change chain.ListChange) string {
	if change == "" {
		return ""
	}
	return " " + text.Theme.Accent.Bold(true).Render(string(change))
}

// Entry describes a resource, a template or a prompt.
func (s *Sheet) Entry(entry chain.Entry) {
	s.heading(cmp.Or(entry.Name, entry.Key))
	s.say(entry.Description)
	s.gap()
	size := ""
	if entry.Size > 0 {
		size = text.Bytes(entry.Size)
	}
	s.pairs("uri", gjson.Get(entry.JSON, "uri").Str, "uriTemplate", gjson.Get(entry.JSON, "uriTemplate").Str, "mimeType", entry.MIMEType, "size", size)
	if len(entry.Arguments) == 0 {
		return
	}
	s.heading("Arguments")
	var notes []trace.Note
	for _, argument := range entry.Arguments {
		if argument.Required {
			argument.Name += "*"
		}
		notes = append(notes, trace.Note{Name: argument.Name, Value: argument.Description})
	}
	s.notes(notes)
}

// contents shows what resources/read has returned.
func (s *Sheet) contents(items []gjson.Result) {
	for _, item := range first(items, maxFields) {
		s.gap()
		mimeType, blob := item.Get("mimeType").Str, item.Get("blob").Str
		if len(items) > 1 {
			s.aside(strings.TrimSpace(item.Get("uri").Str + " " + mimeType))
		}
		if blob == "" {
			s.add(pane.JSON(item.Get("text").Str)...)
			continue
		}
		s.write(&text.Theme.Literal, "", "["+cmp.Or(mimeType, "binary")+", "+text.Bytes(len(strings.TrimRight(blob, "="))*3/4)+"]")
		s.rows(thumbnail(blob, s.Width)...)
	}
	s.leftOut(len(items)-maxFields, "item", " in the Wire tab")
}

// conversation shows what prompts/get has returned.
func (s *Sheet) conversation(messages []gjson.Result) {
	for _, message := range first(messages, maxFields) {
		s.heading(message.Get("role").Str + ":")
		for _, item := range first(message.Get("content").Array(), maxFields) {
			s.item(item)
		}
	}
	s.leftOut(len(messages)-maxFields, "message", " in the Wire tab")
}

func levelStyle(level string) lipgloss.Style {
	switch level {
	case "debug":
		return text.Theme.Faint
	case "info", "notice":
		return text.Theme.Good
	case "warning":
		return text.Theme.Warn
	}
	return text.Theme.Bad
}

// NotificationRow is a line of the Log page.
func NotificationRow(n trace.Notification, width int) string {
	const levelWidth = len("emergency ")
	clock := faint(n.At.Local().Format(time.TimeOnly) + " ")
	room := width - len(time.TimeOnly) - 1 - levelWidth
	switch {
	case n.Method == "":
		return clock + faint(text.Pad("stream", levelWidth)+text.Clip(n.Text, room))
	case n.Method != "notifications/message":
		words := strings.TrimPrefix(n.Method, "notifications/") + " " + gjson.Get(n.Text, "params.uri").Str
		return clock + text.Theme.Accent.Render(text.Pad("event", levelWidth)) + text.Clip(words, room)
	}
	params := gjson.Get(n.Text, "params")
	words := params.Get("data").String()
	if words == "" && !gjson.Valid(n.Text) { // The inbox has cut the message, and with it the string's end.
		_, rest, _ := strings.Cut(n.Text, `"data"`)
		words = strings.TrimLeft(rest, `: "`)
	}
	if logger := params.Get("logger").Str; logger != "" {
		words = logger + ": " + words
	}
	return clock + levelStyle(n.Level).Render(text.Pad(text.Clip(n.Level, levelWidth-1), levelWidth)) + text.Clip(words, room)
}

// Notification shows a line of the Log page whole.
func (s *Sheet) Notification(n trace.Notification) {
	s.heading(cmp.Or(n.Method, "The stream"))
	s.aside(n.At.Local().Format("15:04:05.000"))
	s.gap()
	s.add(pane.JSON(cmp.Or(gjson.Get(n.Text, "params").Raw, n.Text))...)
}

// Kept shows a call that was kept with the server.
func (s *Sheet) Kept(name, params string) {
	s.heading(name)
	s.aside("Kept from an earlier run. Enter makes the call, with any login that it needs.")
	s.gap()
	s.add(pane.JSON(params)...)
}
