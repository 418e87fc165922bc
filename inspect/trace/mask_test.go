package trace_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// TestMain makes the property tests repeat themselves, unless -rapid.seed asks for other cases.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// tape records exchanges and reads them back from the log.
type tape struct {
	log  *trace.Log
	span trace.Span
}

func newTape() tape {
	log := &trace.Log{}
	return tape{log, trace.NewRecorder(log).Begin(trace.Began{Step: trace.StepCall})}
}

func (t tape) last() trace.Event {
	events, _ := t.log.Since(0)
	return events[len(events)-1]
}

func (t tape) reply(purpose trace.Purpose, body string, headers ...parse.Field) string {
	id := t.span.Request(trace.Request{Purpose: purpose})
	t.span.Append(trace.Event{Response: &trace.Response{ID: id, Status: 200, Body: body, Headers: headers}})
	return t.last().Response.Body
}

func quoted(s string) string {
	encoded, _ := json.Marshal(s)
	return string(encoded)
}

var (
	secret = rapid.Custom(func(t *rapid.T) string { // the core survives every encoding, so a leak always shows it
		return rapid.StringMatching(`[A-Za-z0-9+/=&<"\\ é%.-]{0,20}`).Draw(t, "head") + core + rapid.StringMatching(`[A-Za-z0-9+/=]{0,20}`).Draw(t, "tail")
	})
	filler = rapid.StringMatching(`[a-z :=&?"{}\[\]\n]{0,30}`)
)

const core = "Zq7Xw9Kp"

func TestAKnownSecretIsMaskedInEverySpelling(t *testing.T) {
	spellings := rapid.SampledFrom([]func(string) string{
		strings.Clone, url.QueryEscape, url.PathEscape, quoted,
		func(s string) string { return url.QueryEscape(url.QueryEscape(s)) },
		func(s string) string { return strings.ReplaceAll(quoted(s), "=", `\u003d`) },
	})
	rapid.Check(t, func(t *rapid.T) {
		var secrets trace.Secrets
		var text string
		for _, value := range rapid.SliceOfN(secret, 1, 5).Draw(t, "secrets") {
			secrets.Add("token", value)
			text += filler.Draw(t, "filler") + "|" + spellings.Draw(t, "spelling")(value) + "|"
		}
		if masked := secrets.Mask(text); strings.Contains(masked, core) || secrets.Mask(masked) != masked {
			t.Fatalf("%q became %q", text, masked)
		}
	})
}

func TestRevealUndoesMask(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var secrets trace.Secrets
		value, around := secret.Draw(t, "secret"), filler.Draw(t, "filler")
		secrets.Add("token", value)
		if text := around + value + around; secrets.Reveal(secrets.Mask(text)) != text || secrets.Mask(around) != around {
			t.Fatalf("%q became %q", text, secrets.Mask(text))
		}
	})
}

func TestASecretIsLearnedFromItsField(t *testing.T) {
	header := func(name, value string) trace.Request {
		return trace.Request{Headers: parse.Fields{{Name: name, Value: value}}}
	}
	rapid.Check(t, func(t *rapid.T) {
		value, gap := secret.Draw(t, "secret"), rapid.StringMatching(`[ \n\t]{0,3}`).Draw(t, "gap")
		name := rapid.SampledFrom([]string{"access_token", "refreshToken", "client_secret", "code_verifier", "id_token"}).Draw(t, "name")
		for _, request := range []trace.Request{
			{Body: `{"` + name + `"` + gap + ":" + gap + quoted(value)},
			{Body: gap + name + "=" + url.QueryEscape(value) + "&a=b"},
			{URL: "http://127.0.0.1/callback?state=s&code=" + url.QueryEscape(value)},
			{URL: "https://user:" + url.QueryEscape(value) + "@notes.example/"},
			header("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("id:"+url.QueryEscape(value)))),
			header("X-Api-Key", value),
		} {
			tape := newTape()
			tape.span.Request(request)
			if got := fmt.Sprint(*tape.last().Request, tape.reply(trace.ForMCP, "echo "+value)); strings.Contains(got, core) {
				t.Fatalf("%v became %s", request, got)
			}
		}
	})
}

func TestASecretSpreadOverNotificationsCannotBePutTogether(t *testing.T) {
	const token = "Zq7Xw9KpT3mB8vLc2NdR6sYh4GfJ1aUe5oQi0WxE"
	rapid.Check(t, func(t *rapid.T) {
		tape, stream, live := newTape(), "", ""
		tape.log.Secrets.Add("token", token)
		for rest := token; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			message := `{"method":"notifications/progress","params":{"message":"` + rest[:size] + `"}}`
			tape.span.Append(trace.Event{Message: &trace.Message{JSON: message}})
			stream, live, rest = stream+"data: "+message+"\n\n", live+tape.last().Message.JSON, rest[size:]
		}
		stream = tape.reply(trace.ForMCP, stream, parse.Field{Name: "Content-Type", Value: "text/event-stream"})
		for _, shown := range []string{live, stream} {
			left := trace.MaskPattern().ReplaceAllString(shown, "")
			left = strings.NewReplacer(`{"method":"notifications/progress","params":{"message":"`, "", `"}}`, "", "data: ", "", "\n", "").Replace(left)
			if len(left) > 10 || !strings.HasPrefix(token, left) {
				t.Fatalf("%q is left in %s", left, shown)
			}
		}
	})
}

func TestOrdinaryResultsStayAsTheyAre(t *testing.T) {
	tape := newTape()
	tape.log.Secrets.Add("token", "ada@notes.example:grant1:Zq7Xw9KpT3mB8vLc")
	tape.log.Secrets.Add("secret", "pass")
	tape.reply(trace.ForBrowser, "<script>a=1;code=null;key=true</script> ?token=1000", parse.Field{Name: "Set-Cookie", Value: "env=production"})
	tape.span.Note("arguments", "https://tracker.example/?key=PROJ-1234", "")
	for _, result := range []string{
		`{"result":{"next":null,"done":true,"count":1000,"env":"production","issue":"PROJ-1234","state":"passed"}}`,
		`{"result":{"labels":{"password":"Password","api_key":"Your key, from the settings page"},"code":"E1234567","key":"a1b2c3d4e5"}}`,
		`{"result":{"text":"see https://tracker.example/?key=OTHER-77&code=abc123 or postgres://user:pw@db"}}`,
		`data: {"result":{"owner":"ada@notes.example","note":"[token:abcdef] é"}}` + "\n\n",
	} {
		if got := tape.reply(trace.ForMCP, result, parse.Field{Name: "Content-Type", Value: "text/event-stream"}); got != result {
			t.Errorf("%s became %s", result, got)
		}
	}
	if got := tape.reply(trace.ForMCP, `{"result":{"access_token":"T3mB8vLc2NdR6sYh"}}`); strings.Contains(got, "T3mB") {
		t.Errorf("a token in a result stayed: %s", got)
	}
}

func TestMasksDifferAndAreLeftAlone(t *testing.T) {
	var secrets trace.Secrets
	for i := range 20_000 { // enough for some fingerprints to collide
		if value := fmt.Sprint("value-", i); secrets.Reveal(secrets.Add("token", value)) != value {
			t.Fatalf("%s shares a mask", value)
		}
	}
	for i := range 20_000 {
		if value := fmt.Sprint("value-", i); secrets.Reveal(secrets.Mask(value)) != value {
			t.Fatalf("%s lost its mask", value)
		}
	}
	if mask := secrets.Add("verifier", "verifier"); secrets.Mask(mask) != mask || secrets.Add("token", mask) != mask {
		t.Errorf("%s was masked again", mask)
	}
}

func BenchmarkMask(b *testing.B) {
	for _, shape := range []struct{ name, head, unit, mediaType string }{
		{"json", `{"result":[`, `{"id":"note-17","title":"A note about https://notes.example/?a=b","count":12},`, "application/json"},
		{"progress", "", `data: {"method":"notifications/progress","params":{"message":"reading the next note"}}` + "\n\n", "text/event-stream"},
	} {
		for _, size := range [][2]int{{5, 5}, {50, 5}, {50, 5000}} {
			b.Run(fmt.Sprintf("%s/%dMB/%dsecrets", shape.name, size[0], size[1]), func(b *testing.B) {
				body, tape := shape.head+strings.Repeat(shape.unit, size[0]<<20/len(shape.unit)), newTape()
				for i := range size[1] {
					tape.log.Secrets.Add("token", base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%x and more", uint64(i)*0x9e3779b97f4a7c15)))
				}
				b.SetBytes(int64(len(body)))
				for b.Loop() {
					tape.reply(trace.ForMCP, body, parse.Field{Name: "Content-Type", Value: shape.mediaType})
				}
			})
		}
	}
}
