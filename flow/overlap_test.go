package flow_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"mcpwalk/flow"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

func TestAListThatOvertakesTheHandshakeIsRepeated(t *testing.T) {
	server := secureMock(t).Open()
	var isInitialized atomic.Bool
	overtaken := make(chan struct{})
	overtake := sync.OnceFunc(func() { close(overtaken) })
	server.On("notifications/initialized", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-overtaken:
		case <-r.Context().Done():
		}
		isInitialized.Store(true)
		w.WriteHeader(http.StatusAccepted)
	})
	server.On("tools/list", func(w http.ResponseWriter, r *http.Request) {
		if isInitialized.Load() {
			mock.Answer(mock.Tools)(w, r)
			return
		}
		mock.RPCError(200, -32602, "Received request before initialization was complete")(w, r)
		overtake()
	})
	r := onMock(t, server, flow.Config{})
	r.must(r.Do(t.Context(), trace.StepTools))
	for _, finding := range r.walk().Findings() {
		if finding.Severity != trace.Info {
			t.Errorf("a healthy server has the finding %s", finding.Rule)
		}
	}
}
