package cli_test

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcpwalk/demo"
	"mcpwalk/inspect/trace"
)

// pasted runs the last command of a text report in a shell that has the variables.
func pasted(t *testing.T, r result, variables ...string) result {
	t.Helper()
	at := strings.LastIndex(r.stdout, "    mcpwalk check ")
	if at < 0 {
		t.Fatalf("no command in:\n%s", r.stdout)
	}
	line, _, _ := strings.Cut(r.stdout[at:], "\n")
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("there is no shell")
	}
	cmd := command(t)
	cmd.Path, cmd.Args = shell, []string{"sh", "-c", `mcpwalk() { "$PROGRAM" "$@"; }` + "\n" + line}
	cmd.Env = slices.Concat(cmd.Env, variables, []string{"PROGRAM=" + binary})
	return finish(t, cmd)
}

// refusing puts a refusal before a route's healthy reply, for requests that hold the text.
func (m *mock) refusing(route, text string, refusal http.HandlerFunc) *mock {
	healthy := m.Route(route, nil)
	return m.on(route, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.RawQuery+bodyOf(r), text) {
			refusal(w, r)
		} else {
			healthy(w, r)
		}
	})
}

func TestThePrintedCommandGetsPastEveryFaultAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	const urlKey, apiKey, password = "k3y'9f8e7d6c5b4a39281706", "it's $(a) secret 4711", "hunter2-hunter2-77"
	server := newMock(t).refusing("/register", "127.0.0.1", send(403, "Forbidden")).refusing("/authorize", "admin", callBack("error=invalid_scope"))
	path := filepath.Join(t.TempDir(), "walk.jsonl")
	first := mcpwalk(t, "check", server.endpoint+"?api_key="+urlKey, "--login", "--authorize", "follow", "--save", path, "-v",
		"--scope", "read admin", "-H", "X-Api-Key: "+apiKey, "--param", "password="+password, "--param", "note=$HOME; it's").exits(1)
	first.prints("2 errors.", "✗ with 127.0.0.1, ✓ with localhost", "set MCPWALK_URL_KEY and")
	outputs := exportsOf(t, path)
	outputs["stdout"], outputs["stderr"] = first.stdout, first.stderr
	wantNoSecret(t, outputs, urlKey, apiKey, password)

	pasted(t, first, "MCPWALK_URL_KEY="+urlKey, "MCPWALK_HEADER_X_API_KEY="+apiKey, "MCPWALK_PARAM_PASSWORD="+password).exits(0)
	calls, logins := server.seen("tools/call"), server.seen("/authorize")
	asHost := func(r request) bool { return !strings.HasPrefix(r.UserAgent(), "mcpwalk") }
	withoutParams := func(r request) bool { return !r.URL.Query().Has("password") }
	calls, logins = slices.DeleteFunc(calls, asHost), slices.DeleteFunc(logins, withoutParams)
	if len(logins) == 0 {
		t.Fatal("no login had the user's parameters")
	}
	call, login := calls[len(calls)-1], logins[len(logins)-1].URL.Query()
	if call.Header.Get("X-Api-Key") != apiKey || call.URL.Query().Get("api_key") != urlKey {
		t.Errorf("the call went to %s with %v", call.URL, call.Header)
	}
	if login.Get("scope") != "read" || login.Get("password") != password || login.Get("note") != "$HOME; it's" {
		t.Errorf("the login asked for %v", login)
	}
}

func TestTheCommandNamesAConfiguredServerAsTheUserDid(t *testing.T) {
	t.Parallel()
	server := newMock(t).refusing("/register", "127.0.0.1", send(403, "Forbidden"))
	file := writeFile(t, "mcp.json", `{"mcpServers":{"my notes":{"url":"`+server.endpoint+`"}}}`)
	pasted(t, mcpwalk(t, "check", "--config", file, "--login", "--authorize", "follow").exits(1)).exits(0)
}

func TestSeveralErrorsComeFirstAndTrialsFloodNothing(t *testing.T) {
	t.Parallel()
	_, check := wholeCheck(t, demo.Options{Fault: "several-faults"})
	path, live := saved(t, check, "-v")
	live.exits(1).prints("✗ 3 errors.").tells("The register step failed. Running experiments")
	if strings.LastIndex(live.stdout, "encoding-refused") > strings.Index(live.stdout, "Connect  ") {
		t.Errorf("an error follows the steps:\n%s", live.stdout)
	}
	outputs := exportsOf(t, path)
	if trials := strings.Count(outputs["curl"], "(experiment)"); trials != 2 {
		t.Errorf("the script has %d trials, want the two that passed", trials)
	}
	if refusals := strings.Count(live.stderr, "< HTTP/1.1 415"); refusals > 2 {
		t.Errorf("-v shows %d refusals of a form, want only those of the token and of a probe", refusals)
	}
	for _, format := range []string{"markdown", "html"} {
		live.holds(outputs[format], []string{"confirmed by experiment", "✗ with 127.0.0.1, ✓ with localhost", "--redirect-uri http://localhost:"})
	}
	again, _ := saved(t, check)
	mcpwalk(t, "diff", path, again).exits(0)
}

func TestAGuessReadsAsOneEverywhere(t *testing.T) {
	t.Parallel()
	failingAtFirst := func() []string {
		server := newMock(t)
		server.on("tools/list", inTurn(send(400, ""), server.Route("tools/list", nil))) // A 500 could be put down to the side requests.
		return []string{"check", server.endpoint, "--login", "--authorize", "follow"}
	}
	path, live := saved(t, failingAtFirst())
	live.exits(1).prints("step. The cause is not known.", "suspected, not proven", "Suspects, the likeliest first: 1.")
	for format, output := range exportsOf(t, path) {
		if format != "har" && !strings.Contains(output, "suspected") {
			t.Errorf("the %s export does not admit the guess", format)
		}
	}
	mcpwalk(t, append(failingAtFirst(), "--junit", "-")...).prints("(suspected): ")
}

func TestTheReportSaysWhatWasNotReached(t *testing.T) {
	t.Parallel()
	for fault, why := range map[string]string{"closed-dcr": "No way past the register step", "iss-wrong": "credential at risk"} {
		_, check := wholeCheck(t, demo.Options{Fault: fault})
		unreached := mcpwalk(t, append(check, "--json")...).document().Unreached
		if len(unreached) != 1 || !slices.Contains(unreached[0].Steps, trace.StepToken) || !strings.Contains(unreached[0].Why, why) {
			t.Errorf("%s: %+v", fault, unreached)
		}
	}
}

func TestTheChainHoldsOnlyIfACallSucceeded(t *testing.T) {
	t.Parallel()
	newMock(t).do(t, "check", "--login").prints("The chain holds")
	newMock(t).on("tools/call", answer(`{"isError":true,"content":[{"type":"text","text":"id is required"}]}`)).
		do(t, "check", "--login").prints("no call succeeded: the last one ended as is-error", "⊘ Call")
	newMock(t).on("tools/list", answer(`{"tools":[]}`)).do(t, "check", "--login").prints("only a made-up name was tried")
}

func TestExplainKnowsTheWordsOfAFinding(t *testing.T) {
	t.Parallel()
	mcpwalk(t, "explain", "basis").exits(0).prints("Observed:", "Confirmed:", "Stated:", "Suspected:")
	mcpwalk(t, "explain", "experiment").exits(0).prints("one thing changed")
}
