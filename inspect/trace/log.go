package trace

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Log is the append-only record that every view reads. It holds no secret.
type Log struct {
	attempts, exchanges atomic.Int64 // the last ids given out

	mu        sync.Mutex
	events    []Event
	held      Event
	grown     chan struct{}
	listeners []func(Event)
}

// Since returns the events after the first cursor ones, and a channel that closes when there are more.
func (l *Log) Since(cursor int) ([]Event, <-chan struct{}) {
	events, _, more := l.Live(cursor)
	return events, more
}

// Live is Since with the event that is held, or else the zero Event.
func (l *Log) Live(cursor int) (events []Event, held Event, more <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grown == nil {
		l.grown = make(chan struct{})
	}
	return slices.Clip(l.events[cursor:]), l.held, l.grown
}

// Events returns all events so far.
func (l *Log) Events() []Event {
	events, _ := l.Since(0)
	return events
}

// Listen hands over every event, past and future, in order. The flow waits for
// the listener, so it suits a file or a stream; a screen uses Since.
func (l *Log) Listen(listener func(Event)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.events {
		listener(e)
	}
	l.listeners = append(l.listeners, listener)
}

// Append adds an event, which must be masked already.
func (l *Log) Append(e Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.held.At.IsZero() {
		l.add(l.held)
		l.held = Event{}
	}
	l.add(e)
	l.wake()
}

// Hold shows live readers a masked event that the next of its kind makes worthless, such as a watch's unchanged call.
// It replaces the one that is held, and joins the record only when another event follows. The log thus does not grow.
func (l *Log) Hold(e Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = e
	l.wake()
}

func (l *Log) add(e Event) {
	l.events = append(l.events, e)
	for _, listener := range l.listeners {
		listener(e)
	}
}

func (l *Log) wake() {
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
}

// NextAttempt gives out an attempt's id.
func (l *Log) NextAttempt() int { return int(l.attempts.Add(1)) }

// NextExchange gives out an exchange's id.
func (l *Log) NextExchange() int { return int(l.exchanges.Add(1)) }
