package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// The pause before a stream is opened again doubles from the first to the longest.
const (
	firstReopening   = 250 * time.Millisecond
	longestReopening = 8 * time.Second
)

// Subscriber is who a subscription works for.
type Subscriber struct {
	NewLeg  func() *wire.Leg // whose record is thrown away
	Message func(json string)
	Remark  func(words string)
	Missed  func() // the server was away, so its lists may have changed
}

// subscription is a stream for notifications that stays open beside the requests.
type subscription struct {
	Subscriber
	client *Client
	known  chain.State
	cancel func()
	ended  chan struct{}

	isOpen atomic.Bool
	isLent atomic.Bool // to the request that is out, as a session may have only one such stream
}

// SetLevel asks a server of an era before 2026-07-28 for its log messages from a level up.
func SetLevel(level string) Request {
	return Request{Method: "logging/setLevel", Params: wire.Encode(map[string]string{"level": level})}
}

// Offers reports whether a session's server has declared a capability, such as logging or tools.listChanged.
func Offers(session *chain.Session, capability string) bool {
	declared := gjson.Get(session.Capabilities, capability)
	return declared.IsObject() || declared.Type == gjson.True
}

// Subscribe opens the stream for notifications in place of any earlier one, if the server has any to send.
// That is subscriptions/listen in the modern era, and a GET before it. The old transport has its stream already.
func (c *Client) Subscribe(ctx context.Context, known chain.State, subscriber Subscriber) {
	c.unsubscribe()
	session := known.Session
	sendsLogs := Offers(session, "logging") && !session.IsModern() // Modern logs come with the reply to each request.
	if c.old != nil || !sendsLogs && len(listsToFollow(session)) == 0 {
		return
	}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &subscription{Subscriber: subscriber, client: c, known: known, cancel: cancel, ended: make(chan struct{})}
	c.subscription = s
	answered := make(chan struct{})
	go s.keepOpen(lasting, c.Listening(known), sync.OnceFunc(func() { close(answered) }))
	select {
	case <-answered:
	case <-ctx.Done():
	case <-time.After(time.Second): // some servers hold the head back until the first event
	}
}

func (c *Client) unsubscribe() {
	if s := c.subscription; s != nil {
		s.cancel()
		<-s.ended
		c.subscription = nil
	}
}

func listsToFollow(session *chain.Session) map[string]bool {
	filter := map[string]bool{}
	for _, list := range []string{"tools", "resources", "prompts"} {
		if Offers(session, list+".listChanged") {
			filter[list+"ListChanged"] = true
		}
	}
	return filter
}

// Listening is the request that opens the stream for notifications, in either era.
func (c *Client) Listening(known chain.State) wire.Request {
	if !known.Session.IsModern() {
		return c.Stream(known)
	}
	filter := map[string]map[string]bool{"notifications": listsToFollow(known.Session)}
	return c.Build(known, Request{Method: "subscriptions/listen", Params: wire.Encode(filter)})
}

// keepOpen opens the stream again whenever it ends, until the server refuses it.
func (s *subscription) keepOpen(ctx context.Context, request wire.Request, answered func()) {
	defer close(s.ended)
	defer answered()
	name, wasAway := cmp.Or(gjson.Get(request.Body, "method").Str, request.Method), false
	request.Follower = &wire.Follower{Event: func(event parse.Event) { s.hear(ctx, event) }, Opened: func() {
		s.isOpen.Store(true)
		if wasAway {
			s.Missed()
		}
		s.Remark("Listening, with " + name + ".")
		answered()
	}}
	for pause := firstReopening; ; pause = min(2*pause, longestReopening) {
		response := s.NewLeg().Do(ctx, s.resuming(request)).Response
		answered()
		wasOpen := s.isOpen.Swap(false)
		wasAway = !wasOpen || response.Failure != nil
		switch isUnreachable := response.Status == 0 || response.Status >= 502; {
		case ctx.Err() != nil:
			return
		case wasOpen && response.Failure != nil && response.Failure.Kind == trace.FailTooLarge:
			s.Remark("mcpwalk closed the stream: " + response.Failure.Detail + ".")
		case wasOpen:
			s.Remark("The stream has closed.")
		case !isUnreachable:
			s.Remark(fmt.Sprintf("No stream: the server answered %s with HTTP %d.", name, response.Status))
			return
		}
		if wasOpen && response.Timing.Total > longestReopening {
			pause = firstReopening
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (s *subscription) resuming(request wire.Request) wire.Request {
	if id := request.Follower.LastID; id != "" && !s.known.Session.IsModern() {
		return request.With(parse.Field{Name: "Last-Event-ID", Value: id})
	}
	return request
}

func (s *subscription) hear(ctx context.Context, event parse.Event) {
	if s.isLent.Load() {
		s.client.receive(0, event)
		return
	}
	for text := range event.Messages() {
		s.Message(text)
		asked, err := parse.RPC(text)
		if err == nil && asked.ID != "" && asked.Method != "" && !s.known.Session.IsModern() {
			s.reply(ctx, asked)
		}
	}
}

// reply answers a ping. Any other request belongs to no call, so there is nobody to ask.
func (s *subscription) reply(ctx context.Context, asked parse.Message) {
	reply := message{ID: json.RawMessage(asked.ID)}
	if asked.Method == "ping" {
		reply.Result = json.RawMessage("{}")
	} else {
		reply.Error = json.RawMessage(cannotAnswer)
	}
	s.NewLeg().Do(ctx, s.client.post(s.known, reply))
}
