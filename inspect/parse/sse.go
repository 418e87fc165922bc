package parse

import (
	"strconv"
	"strings"
	"time"
)

type Event struct {
	Type string
	Data string
	// Unfinished says that no blank line closed the event. The SSE standard has clients discard it.
	Unfinished bool
}

// Stream reads server-sent events from a text that grows. It copies no single-line data.
type Stream struct {
	LastID string // of the last event that was finished, so that a resumed stream repeats one that was not
	Retry  time.Duration

	lineStart, scanned int
	id                 *string // of the event that is being read, if it has one
	eventType          string
	data               []string
}

// Read returns the events completed since the last call. The text is all that has
// arrived so far; ended says that no more will, so that an unfinished event is returned too.
func (s *Stream) Read(text string, ended bool) (events []Event) {
	for s.scanned < len(text) {
		if s.scanned > 0 && text[s.scanned-1:s.scanned+1] == "\r\n" {
			s.scanned++
			s.lineStart = s.scanned
			continue
		}
		end := lineEnd(text, s.scanned)
		s.scanned = end
		if end == len(text) {
			break
		}
		if line := text[s.lineStart:end]; line != "" {
			s.field(line)
		} else {
			if s.id != nil {
				s.LastID = *s.id
			}
			events = s.dispatch(events, false)
		}
		s.scanned++
		s.lineStart = s.scanned
	}
	if ended {
		s.field(text[s.lineStart:])
		s.lineStart = len(text)
		events = s.dispatch(events, true)
	}
	return events
}

// lineEnd looks a window at a time, so that a stream with only one kind of line end stays linear.
func lineEnd(text string, from int) int {
	for ; from < len(text); from += 512 {
		window := text[from:min(from+512, len(text))]
		line, _, foundLF := strings.Cut(window, "\n")
		if line, _, foundCR := strings.Cut(line, "\r"); foundLF || foundCR {
			return from + len(line)
		}
	}
	return len(text)
}

func (s *Stream) field(line string) {
	name, value, _ := strings.Cut(strings.TrimPrefix(line, "\uFEFF"), ":")
	value = strings.TrimPrefix(value, " ")
	switch name {
	case "event":
		s.eventType = value
	case "data":
		s.data = append(s.data, value)
	case "id":
		if !strings.Contains(value, "\x00") {
			s.id = &value
		}
	case "retry":
		if ms, err := strconv.ParseUint(value, 10, 31); err == nil {
			s.Retry = time.Duration(ms) * time.Millisecond
		}
	}
}

func (s *Stream) dispatch(events []Event, unfinished bool) []Event {
	if data := strings.Join(s.data, "\n"); data != "" {
		events = append(events, Event{s.eventType, data, unfinished})
	}
	s.id, s.eventType, s.data = nil, "", nil
	return events
}
