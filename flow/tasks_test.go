package flow_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

func TestATaskOutlivesSeveralTokens(t *testing.T) {
	server := mock.New(t).WithTasks()
	var issued atomic.Int32
	server.On("/token", func(w http.ResponseWriter, r *http.Request) {
		const reply = `{"access_token":"mock-access-0123456789-%d","token_type":"Bearer","refresh_token":"mock-refresh-0123456789"}`
		mock.Send(200, fmt.Sprintf(reply, issued.Add(1)))(w, r)
	})
	working := mock.Task("working", "")
	server.On("/mcp", mock.ByToken(server.ServeOpenly, mock.Challenge))
	server.On("tasks/get", mock.InTurn(working, mock.Challenge, working, mock.Challenge, mock.TaskDone()))
	r := onMock(t, server, flow.Config{})
	_, err := r.Call(t.Context(), write)
	r.must(err)
	wantRequests(t, server, "/token", 3)
}

func TestATaskIsNamedWhenTheLoginForItsPollFails(t *testing.T) {
	for name, failure := range map[string]struct {
		route  string
		answer http.HandlerFunc
	}{
		"a denial":       {"/authorize", mock.CallBack("error=access_denied")},
		"another issuer": {mock.ServerPath, mock.ServerMetadata(`"issuer":"$/other",`)},
	} {
		t.Run(name, func(t *testing.T) {
			server := mock.New(t).WithTasks()
			server.On("tasks/get", func(w http.ResponseWriter, r *http.Request) {
				server.On(failure.route, failure.answer)
				mock.Challenge(w, r)
			})
			r := onMock(t, server, flow.Config{})
			_, err := r.Call(t.Context(), write)
			if err == nil {
				t.Error("the login passed")
			}
			r.wantFinding("task-left-running")
		})
	}
}

func TestATaskIsNamedWhenNoLoginIsWantedForItsPoll(t *testing.T) {
	r := onMock(t, mock.New(t).Open().WithTasks().On("tasks/get", mock.Challenge), flow.Config{})
	request := write
	request.NoLogin = true
	_, err := r.Call(t.Context(), request)
	r.must(err)
	r.wantFinding("task-left-running")
}

func TestAFinishedTaskWithoutAResultIsNotAskedForEver(t *testing.T) {
	server := mock.New(t).Open().WithLegacyTasks().On("tasks/result", mock.Send(200, "", "Content-Type", "text/event-stream"))
	r := onMock(t, server, flow.Config{TaskTimeout: new(5 * time.Second)})
	request := write
	request.Params = `{"name":"t"}`
	_, err := r.Call(t.Context(), request)
	if err == nil {
		t.Error("the call passed")
	}
	wantRequests(t, server, "tasks/result", 1)
}

func TestASoaksLongCallIsNoTask(t *testing.T) {
	server := mock.New(t).Open().WithTasks()
	called := make(chan string, 1)
	server.On("tools/call", func(w http.ResponseWriter, r *http.Request) {
		params := gjson.Get(mock.BodyOf(r), "params")
		if params.Get("name").Str == "write" {
			called <- params.Raw
		}
		mock.Answer(mock.Done)(w, r)
	})
	r := onMock(t, server, flow.Config{})
	r.must(r.Do(t.Context(), trace.StepTools))
	var params string
	r.must(r.Soak(t.Context(), time.Second, &write.Request, func(flow.SoakProgress) {
		if params == "" {
			params = <-called
		}
	}))
	if strings.Contains(params, chain.TasksExtension) {
		t.Errorf("the server may answer at once, with a task: %s", params)
	}
}

// publicConn is a connection to the mock that claims to be with a server on the internet.
type publicConn struct{ net.Conn }

func (publicConn) RemoteAddr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4(93, 184, 216, 34), Port: 80}
}

func TestAllowingAPrivatePageDoesNotRepeatAWrite(t *testing.T) {
	server := mock.New(t).Open().WithTasks()
	asked := `"inputRequests":{"q":{"method":"elicitation/create","params":` + mock.PageRequest("http://localhost/link") + `}},`
	server.On("tasks/get", mock.InTurn(mock.Task("input_required", asked), mock.TaskDone()))
	config := flow.Config{OpenBrowser: func(string) error { return nil }}
	config.Dial = func(ctx context.Context, _ *net.Dialer, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		return publicConn{conn}, err
	}
	r := onMock(t, server, config)
	_, _ = r.Call(t.Context(), write) // The verdict is looked at below.
	r.wantFinding("private-address")
	err := r.Ignore()
	if err == nil || !strings.Contains(err.Error(), "may have run") {
		t.Errorf("ignoring the rule gave %v", err)
	}
	_ = r.Run(t.Context()) // The server's count is what matters.
	wantRequests(t, server, "tools/call", 1)
}
