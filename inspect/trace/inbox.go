package trace

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// An inbox holds this many notifications, each of this many bytes at most.
const (
	InboxSize       = 5000
	maxNotification = 8 << 10
)

// LogLevels lists the levels of log messages, from the least severe (RFC 5424 §6.2.1).
var LogLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// Notification is something that a server has said unasked, or a remark on the stream that brings such things.
type Notification struct {
	Number int // counted from 1
	At     time.Time
	Method string // empty for a remark
	Level  string // of a log message
	Text   string // the message as JSON, or the remark
}

// Inbox keeps the latest notifications beside the log, which could not hold a day of them. It is safe for concurrent use.
type Inbox struct {
	mu      sync.Mutex
	items   []Notification
	count   int
	stale   []string // the capabilities whose lists have changed
	changes int
	grown   chan struct{}
}

// Mail is what an inbox holds at some moment.
type Mail struct {
	Items   []Notification
	Count   int // with those that were dropped
	Changes int // how often a list was said to have changed
}

// Take adds the event's message, if that is a notification or a request. It must be masked already.
func (b *Inbox) Take(e Event) {
	if e.Message == nil {
		return
	}
	message := e.Message.JSON
	method := gjson.Get(message, "method").Str
	if method == "" || method == "notifications/progress" {
		return
	}
	if list, isChange := strings.CutSuffix(method, "/list_changed"); isChange {
		b.MarkStale(strings.TrimPrefix(list, "notifications/"))
	}
	b.add(Notification{At: e.At, Method: detached(method), Level: detached(gjson.Get(message, "params.level").Str), Text: detached(message)})
}

// detached copies the start of a text, so that a large one is not kept alive.
func detached(text string) string { return strings.Clone(text[:min(len(text), maxNotification)]) }

// Remark adds mcpwalk's own words, which must be masked already.
func (b *Inbox) Remark(words string) { b.add(Notification{At: time.Now(), Text: words}) }

func (b *Inbox) add(n Notification) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.count++
	n.Number = b.count
	b.items = append(b.items[max(0, len(b.items)-InboxSize+1):], n)
	if b.grown != nil {
		close(b.grown)
		b.grown = nil
	}
}

// ListedCapabilities are those that come with lists.
var ListedCapabilities = []string{"tools", "resources", "prompts"}

// MarkStale notes that the lists of some capabilities may have changed.
func (b *Inbox) MarkStale(capabilities ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changes++
	for _, name := range ListedCapabilities {
		if slices.Contains(capabilities, name) && !slices.Contains(b.stale, name) {
			b.stale = append(b.stale, name)
		}
	}
}

// TakeStale returns the capabilities that were marked since it was last called.
func (b *Inbox) TakeStale() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	stale := b.stale
	b.stale = nil
	return stale
}

// Read returns what the inbox holds, and a channel that closes when there is more.
func (b *Inbox) Read() (Mail, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.grown == nil {
		b.grown = make(chan struct{})
	}
	return Mail{slices.Clip(b.items), b.count, b.changes}, b.grown
}
