//go:build unix

package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/demo"
	shared "mcpwalk/internal/mock"
)

const declaredPath = `params._meta.io\.modelcontextprotocol/clientCapabilities`

func withTasks(t *testing.T) *mock {
	t.Parallel()
	m := newMock(t)
	m.WithTasks()
	return m
}

func (m *mock) wantCount(t *testing.T, route string, want int) {
	t.Helper()
	got := len(m.seen(route))
	if got != want {
		t.Errorf("%d requests for %s, want %d", got, route, want)
	}
}

// wantInLast compares the JSON at a path in the latest request to a route.
func (m *mock) wantInLast(t *testing.T, route, path, want string) {
	t.Helper()
	requests := m.seen(route)
	if len(requests) == 0 {
		t.Fatalf("no request for %s", route)
	}
	got := gjson.Get(requests[len(requests)-1].Text, path).Raw
	if got != want {
		t.Errorf("%s has %s at %s, want %s", route, got, path, want)
	}
}

func TestTheDemosTaskIsFollowedToItsEnd(t *testing.T) {
	t.Parallel()
	server, flags := serveDemo(t, demo.Options{})
	file := filepath.Join(t.TempDir(), "walk.jsonl")
	mcpwalk(t, append(flags, "call", server.URL, "export_notes", "--save", file)...).exits(0).prints("export done").tells("created", "as a task")
	mcpwalk(t, "open", file).exits(0).prints("as a task")
}

func TestPollsKeepToTheServersInterval(t *testing.T) {
	m := withTasks(t)
	arrivals := make(chan time.Time, 2)
	polls := inTurn(shared.Task("working", `"pollIntervalMs":400,`), shared.TaskDone())
	m.on("tasks/get", func(w http.ResponseWriter, r *http.Request) {
		arrivals <- time.Now()
		polls(w, r)
	})
	m.do(t, "call", "write", "--json").exits(0).prints(`"status": "completed"`, `"polls": 2`, `"done"`)
	first, second := <-arrivals, <-arrivals
	if second.Sub(first) < 400*time.Millisecond {
		t.Errorf("the polls were %s apart", second.Sub(first))
	}
	name := m.seen("tasks/get")[0].Header.Get("Mcp-Name")
	if name != shared.TaskID {
		t.Errorf("Mcp-Name is %q", name)
	}
}

func TestAThrottledPollWaitsAsAsked(t *testing.T) {
	m := withTasks(t).on("tasks/get", inTurn(send(429, "", "Retry-After", "1"), shared.TaskDone()))
	began := time.Now()
	m.do(t, "call", "write").exits(0).prints("done")
	if time.Since(began) < time.Second {
		t.Error("the poll was repeated at once")
	}
	m.wantCount(t, "tools/call", 1)
}

func TestATaskEndsAsItsCallWould(t *testing.T) {
	m := withTasks(t)
	m.on("tasks/get", shared.Task("completed", `"result":{"isError":true,"content":[{"type":"text","text":"not yours"}]},`))
	m.do(t, "call", "write").exits(3).prints("not yours")
	m.on("tasks/get", shared.Task("failed", `"error":{"code":-32000,"message":"disk full"},`))
	m.do(t, "call", "write").exits(1).tells("-32000 disk full")
}

func TestATasksQuestionIsAnsweredOnce(t *testing.T) {
	m := withTasks(t)
	asking := shared.Task("input_required", `"inputRequests":{"q":{"method":"elicitation/create","params":{"message":"Who?","requestedSchema":{}}}},`)
	m.on("tasks/get", inTurn(asking, asking, shared.TaskDone()))
	m.do(t, "call", "write", "--input", `{"name":"Ann"}`).exits(0).prints("done")
	m.wantCount(t, "tasks/update", 1)
	m.wantInLast(t, "tasks/update", "params.inputResponses.q.content.name", `"Ann"`)
}

func TestARefusedPollRepeatsOnlyThePoll(t *testing.T) {
	t.Parallel()
	working := shared.Task("working", "")
	for name, c := range map[string]struct{ token, polls http.HandlerFunc }{
		"refreshes":   {granting(`"refresh_token":"refresh-0123456789"`), inTurn(working, challenge, working, challenge, shared.TaskDone())},
		"a new login": {shared.Issuing(mockToken), inTurn(working, challenge, shared.TaskDone())},
		"a step-up":   {shared.Issuing(mockToken), inTurn(needsWrite, shared.TaskDone())},
	} {
		t.Run(name, func(t *testing.T) {
			m := withTasks(t).on("/token", c.token).on("tasks/get", c.polls)
			m.do(t, "call", "write").exits(0).prints("done")
			m.wantCount(t, "tools/call", 1)
		})
	}
}

func TestAFailedLoginSaysThatTheTaskGoesOn(t *testing.T) {
	m := withTasks(t).on("tasks/get", needsWrite)
	m.on("/authorize", inTurn(m.Route("/authorize", nil), shared.CallBack("error=access_denied")))
	m.do(t, "call", "write").exits(4).tells("access_denied", "may still be running")
}

func TestATaskWhoseUpdatesAreAllRefusedEnds(t *testing.T) {
	m := withTasks(t).on("/token", granting(`"refresh_token":"refresh-0123456789"`)).on("tasks/update", challenge)
	m.on("tasks/get", shared.Task("input_required", `"inputRequests":{"q":{"method":"elicitation/create","params":{"requestedSchema":{}}}},`))
	m.do(t, "call", "write", "--input", "defaults").exits(1).tells("may still be running")
	writes := slices.DeleteFunc(m.seen("tools/call"), func(r request) bool { return r.Tool() != "write" })
	if len(writes) != 1 {
		t.Errorf("the write was sent %d times", len(writes))
	}
}

func TestATaskIsFollowedWithProofs(t *testing.T) {
	m := withTasks(t).requiringProofs()
	m.do(t, "call", "write").exits(0).prints("done")
	m.wantCount(t, "tasks/get", 2)
	wantOwnProofs(t, m)
}

func TestCtrlCCancelsATask(t *testing.T) {
	m := withTasks(t)
	polled := m.stallAt("tasks/get")
	p := started(t, command(t, "call", m.endpoint, "write", "--token", mockToken))
	<-polled
	code := p.interrupt()
	if code != 130 {
		t.Errorf("exit %d", code)
	}
	m.wantInLast(t, "tasks/cancel", "params.taskId", `"`+shared.TaskID+`"`)
	m.wantCount(t, "tools/call", 1)
}

func TestATaskCanBeLeftRunning(t *testing.T) {
	m := withTasks(t)
	m.do(t, "call", "write", "--task-timeout", "0").exits(0).prints(shared.TaskID).tells("last seen working")
	m.wantCount(t, "tasks/get", 0)
	m.wantCount(t, "tasks/cancel", 0)
	m.do(t, "call", "write", "--task-timeout", "-1s").exits(2).tells("cannot be negative")
}

func TestAToolThatRequiresATaskWaitsForTheList(t *testing.T) {
	s := newSecure(t)
	s.WithLegacyTasks()
	s.run("call", "t").exits(0).prints("done")
	s.wantCount(t, "tools/call", 1)
}

func TestTasksWithARememberedEra(t *testing.T) {
	s := newSecure(t)
	s.WithTasks()
	s.run("login", "--no-keyring").exits(0)
	s.run("tools").exits(0)
	discoveries := len(s.seen("server/discover"))
	r := s.run("call", "write", "--json").exits(0).prints(`"done"`)
	if strings.Contains(r.stdout, "tasks-undeclared") {
		t.Error("the server is blamed for capabilities that it was not asked for")
	}
	s.wantCount(t, "server/discover", discoveries)

	calls := len(s.seen("tools/call"))
	s.on("tasks/get", shared.RPCError(400, -32602, "Task not found"))
	s.run("call", "write").exits(1).tells("gave out task")
	s.wantCount(t, "tools/call", calls+1)
}

func TestTheExtensionsInUseAreDeclared(t *testing.T) {
	m := withTasks(t).on("tools/call", answer(doneResult))
	m.do(t, "call", "read").exits(0)
	m.wantInLast(t, "tools/call", declaredPath+".extensions.@keys", `["io.modelcontextprotocol/tasks"]`)
	m.do(t, "call", "read", "--grant", "client-credentials", "--client-id", "id", "--client-secret", "secret-77af01").exits(0)
	m.wantInLast(t, "tools/call", declaredPath+`.extensions.io\.modelcontextprotocol/oauth-client-credentials`, "{}")
	m.open().do(t, "call", "read", "--grant", "enterprise", "--client-id", "id", "--id-token", unsigned(`{"iss":"`+m.URL+`"}`)).exits(0)
	m.wantInLast(t, "tools/call", declaredPath+`.extensions.io\.modelcontextprotocol/enterprise-managed-authorization`, "{}")
}

func TestTheUsersCapabilitiesAreKept(t *testing.T) {
	m := withTasks(t)
	const own = `{"extensions":{"com.example/x":{"level":2},"io.modelcontextprotocol/tasks":{}}}`
	m.do(t, "request", "tools/call", "--params", `{"name":"write","_meta":{"io.modelcontextprotocol/clientCapabilities":`+own+`}}`).exits(0).prints("done")
	m.wantInLast(t, "tools/call", declaredPath, own)
	m.wantInLast(t, "tasks/get", declaredPath, own)
}

// withNotedBrowser gives a command a browser that only writes down its URL.
func withNotedBrowser(t *testing.T, env []string) (more []string, noted string) {
	noted = filepath.Join(t.TempDir(), "opened")
	script := writeFile(t, "browser", "#!/bin/sh\necho \"$1\" > "+noted+"\n")
	err := os.Chmod(script, 0o700)
	if err != nil {
		t.Fatal(err)
	}
	return append(env, "BROWSER="+script), noted
}

func TestAPageIsShownAndNoFlagOpensIt(t *testing.T) {
	t.Parallel()
	const page = "https://xn--pypal-4ve.example/link?step=1"
	request := strings.Replace(shared.PageRequest(page), "Link", `\u001b[2JLink`, 1)
	for input, code := range map[string]int{"": 1, "defaults": 1, "accept": 0, "decline": 0} {
		m := newMock(t).open().modern().on("tools/call", inTurn(shared.Asking("elicitation/create", request), answer(doneResult)))
		cmd := command(t, "call", m.endpoint, "write", "--input", input)
		env, noted := withNotedBrowser(t, cmd.Env)
		cmd.Env = env
		r := finish(t, cmd).exits(code).tells(page, "can imitate another name")
		_, err := os.Stat(noted)
		if err == nil || strings.Contains(r.stderr, "\x1b") {
			t.Errorf("with %q, the browser was opened or an escape got through: %q", input, r.stderr)
		}
		if code == 0 {
			m.wantInLast(t, "tools/call", "params.inputResponses.q", `{"action":"`+input+`"}`)
		}
	}
}

func TestACallThatWasRefusedForAPageIsSentAgainOnce(t *testing.T) {
	t.Parallel()
	refusal := shared.RequiringVisit("https://pay.example/link")
	m := newMock(t).open().on("tools/call", inTurn(refusal, answer(doneResult)))
	m.do(t, "call", "write", "--input", "accept").exits(0).prints("done")
	m = newMock(t).open().on("tools/call", refusal)
	m.do(t, "call", "write", "--input", "accept").exits(1).tells("https://pay.example/link", "write: needs a visit", "the same page again")
	m.wantCount(t, "tools/call", 2)
}

func TestASecretInAPagesURLStaysOutOfTheRecord(t *testing.T) {
	t.Parallel()
	const secret = "sk-7f3a9c1e5b2d8046"
	m := newMock(t).open().modern().on("tools/call", shared.Asking("elicitation/create", shared.PageRequest("https://pay.example/link?token="+secret)))
	file := filepath.Join(t.TempDir(), "walk.jsonl")
	r := m.do(t, "call", "write", "--save", file).exits(1).tells("https://pay.example/link?token=" + secret)
	saved, err := os.ReadFile(file)
	if err != nil || strings.Contains(string(saved)+r.stdout, secret) {
		t.Errorf("%v\n%s", err, saved)
	}
}

func TestAPageIsOpenedAfterAYesInTheTerminal(t *testing.T) {
	t.Parallel()
	for _, era := range []demo.Era{demo.Modern, demo.Sessions} {
		server, flags := serveDemo(t, demo.Options{Era: era})
		cmd := command(t, append(flags, "call", server.URL, "link_calendar")...)
		env, noted := withNotedBrowser(t, cmd.Env)
		cmd.Env = env
		s := inTerminal(t, cmd, 120, 50)
		s.waitFor(s.showing("Open it in the browser? [y/N]")).press("y\r")
		submitPage(t, awaitLine(t, noted))
		if era == demo.Modern {
			s.waitFor(s.showing("Press Enter to go on")).press("\r")
		}
		s.waitFor(s.showing("calendar linked"))
	}
}

// showing is for a command's lines, which have no frame.
func (s *terminal) showing(phrase string) func() error {
	return func() error {
		if !strings.Contains(s.emulator.String(), phrase) {
			return fmt.Errorf("want %q", phrase)
		}
		return nil
	}
}

func awaitLine(t *testing.T, path string) string {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		content, _ := os.ReadFile(path)
		line, isWhole := strings.CutSuffix(string(content), "\n")
		if isWhole {
			return line
		}
	}
	t.Fatal("the browser was not opened")
	return ""
}

func submitPage(t *testing.T, address string) {
	reply, err := http.PostForm(address, nil)
	if err != nil {
		t.Fatal(err)
	}
	reply.Body.Close()
}
