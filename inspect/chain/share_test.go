package chain_test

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

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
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
	log  *redact.Log
	span chain.Span
}

func newTape() tape {
	log := &redact.Log{}
	return tape{log, chain.NewRecorder(log).Begin(trace.Began{Step: trace.StepCall})}
}

func (t tape) last() trace.Event {
	events := t.log.Events()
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

// The core survives every encoding, so a leak always shows it.
var secret = rapid.StringMatching(`[A-Za-z0-9+/=&<"\\é%.-]{0,20}` + core + `[A-Za-z0-9+/=]{0,20}`)

const core = "Zq7Xw9Kp"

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

func TestANamedSecretIsMaskedInAnyReply(t *testing.T) {
	phrase := rapid.StringMatching(`([a-z]{1,8}[ \n]){0,3}(is |Basic |sid=)?` + core + `([ \n;][a-z=]{1,8}){0,3}( expired)?`)
	names := rapid.SampledFrom([]string{"password", "private_key_pem", "Authorization", "Cookie", "token", "tokenValue", "db_pass", "github_pat"})
	holders := rapid.SampledFrom([]string{`{"%s":%s}`, `{"name":"%s","value":%s}`, `{"value":%[2]s,"name":"%[1]s"}`, `{"a":[{"%s":%s}]}`})
	rapid.Check(t, func(t *rapid.T) {
		holder := fmt.Sprintf(holders.Draw(t, "holder"), names.Draw(t, "name"), quoted(phrase.Draw(t, "secret")))
		purpose := rapid.SampledFrom([]trace.Purpose{trace.ForMCP, trace.ForToken, trace.ForRegister}).Draw(t, "purpose")
		status := rapid.SampledFrom([]int{200, 400, 401, 500}).Draw(t, "status")
		for _, body := range []string{
			`{"error":"bad","request":` + holder + `}`,
			`{"jsonrpc":"2.0","id":1,"error":{"code":-32602,"message":` + quoted("bad: "+holder) + `}}`,
			`{"jsonrpc":"2.0","id":1,"result":{"isError":true,"structuredContent":` + holder + `}}`,
			`{"jsonrpc":"2.0","id":1,"result":{"isError":true,"content":[{"type":"text","text":` + quoted(holder) + `}]}}`,
		} {
			tape := newTape()
			id := tape.span.Request(trace.Request{Purpose: purpose})
			tape.span.Append(trace.Event{Response: &trace.Response{ID: id, Status: status, Body: body}})
			if got := tape.last().Response.Body; strings.Contains(got, core) || !json.Valid([]byte(got)) {
				t.Fatalf("%s became %s", body, got)
			}
		}
	})
}

func TestAnOwnCallLeavesNoContentAndKeepsItsEnding(t *testing.T) {
	messages := rapid.SampledFrom([]string{
		`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"@"}],"_meta":{"a":"@"}}}`,
		`{"jsonrpc":"2.0","id":"1","result":{"structuredContent":{"@":1}},"copy":"@"}`,
		`{"jsonrpc":"2.0","id":1,"result":{"a":"@"},"result":{"a":"@"},"error":null}`,
		`{"jsonrpc":"2.0","id":1,"result":{"content":[{"text":"@`,
		`{"jsonrpc":"2.0","id":1,"result":{"isError":true,"content":[]}}`,
		`{"jsonrpc":"2.0","id":1,"error":{"code":-32602,"message":"no such tool"}}`,
		`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":{"a":"@"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1,"message":"@"}}`,
		`{"content":"@"}`,
	})
	framings := rapid.SampledFrom([][3]string{ // before, between and after the messages
		{"", "\n", ""}, {"[", ",", "]"}, {"data: ", "\n\ndata: ", "\n\n"}, {": @\r\nevent: other\r\ndata:", "\r\n\r\ndata:", ""},
	})
	rapid.Check(t, func(t *rapid.T) {
		framing, sent := framings.Draw(t, "framing"), rapid.SliceOfN(messages, 1, 3).Draw(t, "messages")
		body := strings.ReplaceAll(framing[0]+strings.Join(sent, framing[1])+framing[2], "@", core)
		mediaType := rapid.SampledFrom([]string{"application/json", "text/event-stream"}).Draw(t, "media type")
		log := &redact.Log{}
		span := chain.NewRecorder(log).Begin(trace.Began{Step: trace.StepCall, Own: true})
		id := span.Request(trace.Request{Purpose: trace.ForMCP, Body: `{"jsonrpc":"2.0","id":1,"method":"tools/call"}`})
		span.Append(trace.Event{Message: &trace.Message{Exchange: id, JSON: `{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"` + core + `"}}`}})
		live := span.Response(trace.Response{ID: id, Status: 200, Body: body, Headers: parse.Pairs("Content-Type", mediaType)})

		events := log.Events()
		saved, _ := json.Marshal(events)
		logged := chain.Reduce(events).Exchange(id)
		if strings.Contains(string(saved), core) || logged.Call.Ending != live.Call.Ending || logged.Call.Reply.Framing != live.Call.Reply.Framing {
			t.Fatalf("%q was %s, but is %s in %s", body, live.Call.Ending, logged.Call.Ending, saved)
		}
	})
}

func TestASecretSpreadOverNotificationsCannotBePutTogether(t *testing.T) {
	const token = "Zq7Xw9KpT3mB8vLc2NdR6sYh4GfJ1aUe5oQi0WxE"
	rapid.Check(t, func(t *rapid.T) {
		tape, stream, live := newTape(), "", ""
		tape.log.Secrets.AddCredential("token", token)
		for rest := token; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			message := `{"method":"notifications/progress","params":{"message":"` + rest[:size] + `"}}`
			tape.span.Append(trace.Event{Message: &trace.Message{JSON: message}})
			stream, live, rest = stream+"data: "+message+"\n\n", live+tape.last().Message.JSON, rest[size:]
		}
		stream = tape.reply(trace.ForMCP, stream, parse.Field{Name: "Content-Type", Value: "text/event-stream"})
		for _, shown := range []string{live, stream} {
			left := redact.MaskPattern().ReplaceAllString(shown, "")
			left = strings.NewReplacer(`{"method":"notifications/progress","params":{"message":"`, "", `"}}`, "", "data: ", "", "\n", "").Replace(left)
			if len(left) > 10 || !strings.HasPrefix(token, left) {
				t.Fatalf("%q is left in %s", left, shown)
			}
		}
	})
}

func TestMaskingNeverChangesHowAReplyIsJudged(t *testing.T) {
	replies := []string{
		`{"jsonrpc":"2.0","id":1234,"result":{"content":[{"type":"text","text":"line\nnumber \u00e9 1234567890123456"}],"structuredContent":{"n":-1234.5678e3}}}`,
		`{"jsonrpc":"2.0","id":1234,"result":{"isError":true,"content":[]}}`,
		`{"jsonrpc":"2.0","id":1234,"error":{"code":-32602,"message":"no such tool","data":[12345678,null,false]}}`,
		`{"jsonrpc":"2.0","id":1234,"result":{"_meta":{"mcp/www_authenticate":["Bearer error=\"insufficient_scope\""]}}}`,
	}
	rapid.Check(t, func(t *rapid.T) {
		body, mediaType := rapid.SampledFrom(replies).Draw(t, "reply"), "application/json"
		if rapid.Bool().Draw(t, "as a stream") {
			body, mediaType = "event: message\ndata: "+body+"\n\n", "text/event-stream"
		}
		// Each secret is a word of the reply, or a part of one.
		words := strings.FieldsFunc(body+" "+mediaType, func(r rune) bool { return strings.ContainsRune(" \n{}[]:,\"=\\", r) })
		tape := newTape()
		for _, word := range rapid.SliceOfN(rapid.SampledFrom(words), 1, 4).Draw(t, "secrets") {
			tape.log.Secrets.AddCredential("token", word[rapid.IntRange(0, len(word)-1).Draw(t, "start"):])
		}
		id := tape.span.Request(trace.Request{Purpose: trace.ForMCP, Body: `{"jsonrpc":"2.0","id":1234,"method":"tools/call"}`})
		live := tape.span.Response(trace.Response{ID: id, Status: 200, Body: body, Headers: parse.Pairs("Content-Type", mediaType)})

		if logged := chain.Reduce(tape.log.Events()).Exchange(id); logged.Call == nil || logged.Call.Ending != live.Call.Ending {
			t.Fatalf("%s was %s, but became %s, which is %+v", body, live.Call.Ending, logged.Response.Body, logged.Call)
		}
	})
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
					tape.log.Secrets.AddCredential("token", base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%x and more", uint64(i)*0x9e3779b97f4a7c15)))
				}
				b.SetBytes(int64(len(body)))
				for b.Loop() {
					tape.reply(trace.ForMCP, body, parse.Field{Name: "Content-Type", Value: shape.mediaType})
				}
			})
		}
	}
}
