package parse

import (
	"strconv"
	"strings"
	"time"
)

// Event is one server-sent event.
type Event struct {
	Type string
	Data string
}

// Stream reads server-sent events from a text that grows. It copies no single-line data.
type Stream struct {
	LastID string
	Retry  time.Duration

	lineStart, scanned int
	eventType          string
	data               []string
}

// Read returns the events completed since the last call. The text is all that has
// arrived so far; ended says that no more will, so that an event which was cut short counts too.
func (s *Stream) Read(text string, ended bool) (events []Event) {
	for s.scanned < len(text) {
		if s.scanned > 0 && text[s.scanned-1:s.scanned+1] == "\r\n" {
			s.scanned++
			s.lineStart = s.scanned
			continue
		}
		end := lineEnd(text, s.scanned)
		if s.scanned = end; end == len(text) {
			break
		}
		if line := text[s.lineStart:end]; line != "" {
			s.field(line)
		} else {
			events = s.dispatch(events)
		}
		s.scanned++
		s.lineStart = s.scanned
	}
	if ended {
		s.field(text[s.lineStart:])
		s.lineStart = len(text)
		events = s.dispatch(events)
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
		s.LastID = value
	case "retry":
		if ms, err := strconv.ParseUint(value, 10, 31); err == nil {
			s.Retry = time.Duration(ms) * time.Millisecond
		}
	}
}

func (s *Stream) dispatch(events []Event) []Event {
	if data := strings.Join(s.data, "\n"); data != "" {
		events = append(events, Event{s.eventType, data})
	}
	s.eventType, s.data = "", nil
	return events
}
