package demo

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const sessionHeader = "Mcp-Session-Id"

// sessions runs the era's transport. It keeps the idle clock itself, because
// the SDK's does not count an open GET stream as a request in flight.
type sessions struct {
	opts      Options
	server    *mcp.Server
	transport http.Handler
	handshake sync.Mutex // one initialize at a time keeps the cap exact

	mu        sync.Mutex
	open      map[string]*session
	calls     context.Context // ends the work in progress when all sessions end
	stopCalls context.CancelFunc
}

type session struct {
	*mcp.ServerSession
	inFlight int
	idle     *time.Timer
}

func newSessions(server *mcp.Server, opts Options) *sessions {
	s := &sessions{opts: opts, server: server, open: map[string]*session{}}
	s.calls, s.stopCalls = context.WithCancel(context.Background())
	server.AddReceivingMiddleware(s.track)
	serverFor := func(*http.Request) *mcp.Server { return server }
	// The Host header has been checked already, with mcp.localhost allowed.
	if opts.Era == SSE {
		s.transport = mcp.NewSSEHandler(serverFor, &mcp.SSEOptions{DisableLocalhostProtection: true})
	} else {
		s.transport = mcp.NewStreamableHTTPHandler(serverFor, &mcp.StreamableHTTPOptions{
			Stateless:                    opts.Era == Modern,
			DisableLocalhostProtection:   true,
			PropagateRequestCancellation: true,
		})
	}
	return s
}

func (s *sessions) serve(v *visit) {
	switch id := v.Header.Get(sessionHeader); {
	case s.opts.Era == Modern || s.opts.Era == SSE:
	case id != "":
		current := s.enter(id)
		if current == nil {
			v.sessionNotFound()
			return
		}
		defer s.leave(current)
		if v.Method == http.MethodDelete {
			s.forget(id)
		}
	case v.rpc.Method == methodInitialize:
		s.handshake.Lock()
		defer s.handshake.Unlock()
		if s.full() {
			v.tooManySessions()
			return
		}
	case v.rpc.Method != "server/discover" || s.opts.Era == March:
		v.sessionRequired()
		return
	}
	s.transport.ServeHTTP(v.w, v.Request)
}

func (v *visit) sessionNotFound() { v.fail(http.StatusNotFound, -32001, "Session not found") }

func (v *visit) sessionRequired() {
	v.fail(http.StatusBadRequest, codeServerError, "Bad Request: No valid session ID provided")
}

func (v *visit) tooManySessions() {
	v.fail(http.StatusServiceUnavailable, jsonrpc.CodeInternalError, "Too many open sessions")
}

// track adopts each new session, and ties every handler to s.calls.
func (s *sessions) track(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		s.mu.Lock()
		defer context.AfterFunc(s.calls, cancel)()
		s.mu.Unlock()
		result, err := next(ctx, method, req)
		if ss, ok := req.GetSession().(*mcp.ServerSession); ok && err == nil && method == methodInitialize && ss.ID() != "" {
			s.adopt(ss)
		}
		return result, err
	}
}

func (s *sessions) adopt(ss *mcp.ServerSession) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[ss.ID()] = &session{ServerSession: ss, idle: time.AfterFunc(s.opts.IdleTimeout, func() {
		s.forget(ss.ID())
		_ = ss.Close() // nobody is left to tell
	})}
}

func (s *sessions) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open) >= s.opts.MaxSessions
}

func (s *sessions) enter(id string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.open[id]
	if current == nil {
		return nil
	}
	if wasTicking := current.idle.Stop(); current.inFlight == 0 && !wasTicking {
		return nil // It has just timed out.
	}
	current.inFlight++
	return current
}

func (s *sessions) leave(current *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	current.inFlight--
	if current.inFlight == 0 && s.open[current.ID()] == current {
		current.idle.Reset(s.opts.IdleTimeout)
	}
}

func (s *sessions) forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, id)
}

func (s *sessions) expireAll() {
	s.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls, s.stopCalls = context.WithCancel(context.Background())
}

func (s *sessions) close() {
	s.mu.Lock()
	s.stopCalls()
	for _, current := range s.open {
		current.idle.Stop()
	}
	clear(s.open)
	s.mu.Unlock()
	for ss := range s.server.Sessions() {
		_ = ss.Close() // nobody is left to tell
	}
}
