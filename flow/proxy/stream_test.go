package proxy_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

const progress = `data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1}}` + "\n\n"

// open sends a request, and returns its reply as it comes.
func (r *rig) open(method, body string) *bufio.Reader {
	request, _ := http.NewRequestWithContext(r.t.Context(), method, r.Origin+"/mcp", strings.NewReader(body))
	request.Header.Set("Accept", "text/event-stream")
	reply, err := r.HTTP.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = reply.Body.Close() })
	return bufio.NewReader(reply.Body)
}

func hasMessage(w *chain.Walk) bool {
	return len(w.Attempts) > 0 && len(w.Attempts[len(w.Attempts)-1].Messages) > 0
}

func TestAStreamPassesAndIsShownWhileItLasts(t *testing.T) {
	goOn := make(chan struct{})
	r := forwarding(t, configFor(overTLS(t).Open().On("tools/call", func(w http.ResponseWriter, r *http.Request) {
		mock.WriteEvents(w, progress)
		<-goOn
		mock.WriteEvents(w, "data: "+mock.Response(r, mock.Done)+"\n\n: the end\n")
	})))
	r.Initialize()
	stream := r.open("POST", `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"read"}}`)
	if first, err := stream.ReadString('\n'); err != nil || first+"\n" != progress {
		t.Errorf("got %q, %v", first, err)
	}
	r.until(func(w *chain.Walk) bool { return hasMessage(w) && w.Latest(trace.StepCall).Outcome == trace.Running })
	close(goOn)
	if rest, err := io.ReadAll(stream); err != nil || !strings.HasSuffix(string(rest), ": the end\n") {
		t.Errorf("got %q, %v", rest, err)
	}
	r.until(func(w *chain.Walk) bool { return w.Latest(trace.StepCall).Outcome == trace.Passed })
}

func TestAStandingStreamIsShownAndBlamesNobodyAtTheEnd(t *testing.T) {
	r := listening(t, mock.New(t).Open().On("", func(w http.ResponseWriter, r *http.Request) {
		mock.WriteEvents(w, progress)
		mock.Stall(w, r)
	}))
	r.Initialize()
	request, _ := http.NewRequestWithContext(t.Context(), "GET", r.Origin+"/mcp", nil)
	request.Header = http.Header{"Accept": {"text/event-stream"}, "User-Agent": {"tester/1"}}
	reply, err := r.HTTP.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	r.until(hasMessage)
	wantSteps(t, r.walks(), "connect session")
}

func TestTheOldTransportIsFollowed(t *testing.T) {
	responses := make(chan string, 2)
	server := mock.New(t).On("/mcp", func(w http.ResponseWriter, r *http.Request) {
		mock.WriteEvents(w, "event: endpoint\ndata: /messages\n\n")
		for range 2 {
			mock.WriteEvents(w, "data: "+<-responses+"\n\n")
		}
	})
	server.On("/messages", func(w http.ResponseWriter, r *http.Request) {
		responses <- mock.Response(r, `{"protocolVersion":"2024-11-05","capabilities":{},"tools":[]}`)
		w.WriteHeader(http.StatusAccepted)
	})
	r := forwarding(t, configFor(server))
	stream := r.open("GET", "")
	awaitEvent := func() {
		for line := "-"; len(line) > 0 && line != "\n"; {
			line, _ = stream.ReadString('\n')
		}
	}
	awaitEvent()
	r.Send("/messages", "initialize", r.Hello())
	awaitEvent()
	r.Send("/messages", "tools/list", "{}")
	awaitEvent()
	wantSteps(t, r.walks(), "connect session tools")
}

func TestWhatIsPastTheLimitIsStillForwarded(t *testing.T) {
	large := strings.Repeat("x", 3*observe.MaxBody)
	result := `{"content":[{"type":"text","text":"` + large + `"}]}`
	server := mock.New(t).Open().On("tools/call", mock.InTurn(mock.Answer(result), mock.Streaming("data: @\n\n", result), mock.Answer(mock.Done)))
	r := listening(t, server)
	r.Initialize()
	for range 2 {
		if !strings.Contains(r.Call().Text, large) {
			t.Error("the reply is not whole")
		}
	}
	r.Send("/mcp", "tools/call", `{"name":"read","arguments":{"s":"`+large+`"}}`)
	if !strings.Contains(server.Seen("tools/call")[2].Text, large) {
		t.Error("the request is not whole")
	}
	wantSteps(t, r.walks(), "connect session call:skipped call:skipped")
}

func TestAReplyThatIsCutStaysCut(t *testing.T) {
	r := listening(t, mock.New(t).Open().On("tools/call", func(w http.ResponseWriter, r *http.Request) {
		mock.WriteEvents(w, progress)
		mock.HangUp(w, r)
	}))
	if text, err := io.ReadAll(r.open("POST", `{"jsonrpc":"2.0","id":7,"method":"tools/call"}`)); err == nil || string(text) != progress {
		t.Errorf("got %q, %v", text, err)
	}
	wantSteps(t, r.walks(), "call:failed")
}

func TestAFaultInRecordingLeavesTheTrafficAlone(t *testing.T) {
	r := listening(t, mock.New(t))
	stuck := make(chan struct{})
	r.log.Listen(func(e trace.Event) {
		if e.Request != nil {
			<-stuck
			panic("a fault in recording")
		}
	})
	r.LogIn()
	if reply := r.Call(); !strings.Contains(reply.Text, "done") {
		t.Errorf("got %s", reply.Text)
	}
	close(stuck)
	r.close()
}
