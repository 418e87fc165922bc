package proxy_test

import (
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

func TestNothingIsRewritten(t *testing.T) {
	server := mock.New(t).On("/page", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
		w.Header()["Set-Cookie"], w.Header()["Location"] = []string{"a=1", "b=2"}, []string{"http://localhost:3000/next"}
		w.WriteHeader(http.StatusFound)
		_, _ = io.WriteString(w, "<html>")
	})
	r := listening(t, server)
	send := func(origin string) mock.Reply {
		return r.Do("POST", origin+"/page?a=1;b=%zz", "body", "X-Forwarded-For", "198.51.100.7", "Forwarded", "proto=https", "User-Agent", "")
	}
	direct, recorded := send(server.URL), send(r.Origin)
	if !reflect.DeepEqual(direct.Header, recorded.Header) || direct.Text != recorded.Text || direct.StatusCode != recorded.StatusCode {
		t.Errorf("the reply is %v, want %v", recorded.Header, direct.Header)
	}
	want, got := server.Seen()[0], server.Seen()[1]
	if !reflect.DeepEqual(want.Header, got.Header) || want.RequestURI != got.RequestURI || want.Text != got.Text || "http://"+got.Host != r.Origin {
		t.Errorf("the request is %s %s %v, want %s %v", got.Host, got.RequestURI, got.Header, want.RequestURI, want.Header)
	}
}

func TestBehindATunnelTheWalkHasThePublicURL(t *testing.T) {
	r := listening(t, mock.New(t).Open())
	r.Headers = []string{"X-Forwarded-Host", "notes.test", "X-Forwarded-Proto", "https"}
	r.Initialize()
	if url := r.walks()[0].URL; url != "https://notes.test/mcp" {
		t.Errorf("the URL is %s", url)
	}
}

// forTwo makes a server give each of two logins values of its own.
func forTwo(server *mock.Server) *mock.Server {
	return server.
		On("/register", mock.InTurn(mock.Send(201, `{"client_id":"client-one"}`), mock.Send(201, `{"client_id":"client-two"}`))).
		On("/authorize", mock.InTurn(mock.CallBack("code=code-one-1188"), mock.CallBack("code=code-two-2299"))).
		On("/token", mock.InTurn(mock.Issuing("refused-token-5566"), mock.Issuing(mock.Token)))
}

func logInAtOnce(one, two *mock.Client) {
	both := []*mock.Client{one, two}
	for _, step := range []func(*mock.Client){
		func(c *mock.Client) { c.Initialize() },
		func(c *mock.Client) { c.Do("GET", c.Origin+mock.ResourcePath, "") },
		func(c *mock.Client) { c.Do("GET", c.Origin+mock.ServerPath, "") },
		(*mock.Client).Register,
	} {
		step(one)
		step(two)
	}
	codes := []string{one.Authorize(mock.Verifier + "1"), two.Authorize(mock.Verifier + "2")}
	two.Redeem(codes[1], mock.Verifier+"2")
	one.Redeem(codes[0], mock.Verifier+"1")
	for _, c := range both {
		c.Initialize()
	}
}

func TestClientsThatLogInAtOnceHaveAWalkEach(t *testing.T) {
	r := listening(t, forTwo(mock.New(t)))
	logInAtOnce(r.Client, r.another("other"))
	walks := r.walks()
	wantSteps(t, walks, wholeLogin, strings.Replace(wholeLogin, "session", "session:failed", 1))
	if walks[0].Agent != "tester 1" || walks[0].Verdict() != nil || walks[1].Agent != "other 1" || walks[1].Verdict() == nil {
		t.Errorf("%s has the verdict %v, and %s has %v", walks[0].Agent, walks[0].Verdict(), walks[1].Agent, walks[1].Verdict())
	}
}

func TestTwoCopiesOfAClientPartWhenTheyRegister(t *testing.T) {
	r := listening(t, forTwo(mock.New(t)))
	logInAtOnce(r.Client, r.another("tester"))
	walks := r.walks()
	if len(walks) != 2 || walks[0].Client.ID != "client-one" || walks[0].Verdict() != nil || walks[1].Client.ID != "client-two" || walks[1].Verdict() == nil {
		wantSteps(t, walks)
	}
}

func TestStepsAtAnotherOriginAreNotSeen(t *testing.T) {
	issuer := mock.New(t)
	r := listening(t, namingIssuer(mock.New(t), issuer))
	r.Issuer = issuer.URL
	r.LogIn()
	r.Call()
	wantSteps(t, r.walks(), "connect challenge resource-metadata server-metadata:unseen register:unseen authorize:unseen token:unseen session call")
}

func TestSilenceIsReportedWhileTheRecordingGoesOnAndThenWithdrawn(t *testing.T) {
	t.Parallel()
	r := listening(t, mock.New(t))
	r.Initialize()
	r.Do("GET", r.Origin+mock.ResourcePath, "")
	r.until(func(w *chain.Walk) bool { return w.Verdict() != nil })
	if verdict := chain.Reduce(r.log.Events()).Verdict(); verdict.Rule != "client-silent" || verdict.Step != trace.StepServerMetadata {
		t.Errorf("the verdict is %+v", verdict)
	}
	r.LogIn()
	if verdict := r.walks()[0].Verdict(); verdict != nil {
		t.Errorf("the verdict is still %+v", verdict)
	}
}

func TestALoopOfRetriesLeavesRoomForTheLogin(t *testing.T) {
	r := listening(t, mock.New(t))
	for range 600 {
		r.Discover()
	}
	r.LogIn()
	if walk := r.walks()[0]; !walk.TokenPassed() || len(walk.Exchanges) > 200 {
		t.Errorf("%d exchanges were kept, and the token has passed: %v", len(walk.Exchanges), walk.TokenPassed())
	}
}
