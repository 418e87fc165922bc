package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"mcpwalk/inspect/parse"
)

const maxEvent = 4 << 20

// Follower hears a stream that may last all day. None of its text is kept.
type Follower struct {
	Opened func()
	Event  func(event parse.Event)
	LastID string // of the latest event that had one
}

func (f *Follower) follow(body io.Reader) error {
	tooLarge := fmt.Errorf("an event %w of %d MiB", errTooLarge, maxEvent>>20)
	f.Opened()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEvent)
	var text strings.Builder
	for lines.Scan() {
		text.Write(lines.Bytes())
		text.WriteByte('\n')
		if text.Len() > maxEvent {
			return tooLarge
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		stream := parse.Stream{LastID: f.LastID}
		for _, event := range stream.Read(text.String(), false) {
			f.Event(event)
		}
		f.LastID = stream.LastID
		text.Reset()
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLarge
	}
	return lines.Err()
}
