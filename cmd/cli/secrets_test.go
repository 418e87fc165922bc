package cli_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"mcpwalk/inspect/redact"
)

// forSomeCases checks a property on the same few cases in every run, since each case starts the binary several times.
func forSomeCases(t *testing.T, property func(*rapid.T)) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if setting := flag.Lookup(name); setting.Value.String() == setting.DefValue {
			_ = setting.Value.Set(value)
		}
	}
	rapid.Check(t, property)
}

func asJSON[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func textResult(text string) string {
	return `{"content":[{"type":"text","text":` + asJSON(text) + `}]}`
}

func TestACallsOutcomeAndResultAreTheServers(t *testing.T) {
	awkward := rapid.SampledFrom([]string{"us-east-1", "America/New_York", "1234567890123456", "test", "result", "true", "isError", "2.0", "text", "tools/call"})
	anyValue := rapid.OneOf(awkward, rapid.StringMatching(`[1-9][0-9]{3,24}`), rapid.StringMatching(`[A-Za-z0-9_./:{}-]{1,40}`))
	shortValue := anyValue.Filter(func(value string) bool { return len(value) < 16 })
	forSomeCases(t, func(rt *rapid.T) {
		header, cookie := anyValue.Draw(rt, "header"), anyValue.Draw(rt, "cookie")
		token, key := shortValue.Draw(rt, "token"), shortValue.Draw(rt, "key")
		identifier := rapid.SampledFrom([]string{"X-Region", "X-Auth-User", "X-Project-Key", "X-Session-Id"}).Draw(rt, "header's name")
		isError := rapid.Bool().Draw(rt, "isError")
		text := fmt.Sprintf(`arn:%s:%s {"password":"%s"} Bearer %s`, header, cookie, key, token)
		var numbers []json.RawMessage
		for _, value := range []string{header, cookie, token, key} {
			if gjson.Valid(value) {
				numbers = append(numbers, json.RawMessage(value))
			}
		}
		result := fmt.Sprintf(`{"content":[{"type":"text","text":%s}],"structuredContent":{"n":%s},"isError":%t}`, asJSON(text), asJSON(numbers), isError)
		m := newMock(t)
		m.on("/mcp", m.ServeOpenly).on("tools/call", answer(result, "Set-Cookie", "tz="+cookie+"; Path=/"))
		arguments := []string{"read", "s=" + header + " ", "--token", token, "-H", identifier + ": " + header, "-H", "X-Api-Key: " + key}
		wantCode, wantOutcome := 0, "ok"
		if isError {
			wantCode, wantOutcome = 3, "is-error"
		}

		if plain := m.do(t, "call", arguments...); plain.code != wantCode || plain.stdout != text {
			rt.Fatalf("exit %d, want %d\nprinted %s\n   want %s\n%s", plain.code, wantCode, plain.stdout, text, plain.stderr)
		}
		printed := gjson.Parse(m.do(t, "call", append(arguments, "--json")...).stdout)
		if printed.Get("outcome").Str != wantOutcome || printed.Get("result|@ugly").Raw != result {
			rt.Fatalf("printed %s %s\nwant %s %s", printed.Get("outcome"), printed.Get("result"), wantOutcome, result)
		}
	})
}

func TestALongCredentialIsWithheldWithANotice(t *testing.T) {
	m := newMock(t).on("tools/call", answer(textResult("you sent "+mockToken+" from us-east-1")))
	r := m.do(t, "call", "read", "-H", "X-Region: us-east-1").exits(0).tells("holds a credential of this login")
	if got := redact.MaskPattern().ReplaceAllString(r.stdout, "[$1]"); got != "you sent [token] from us-east-1" {
		t.Errorf("printed %s", got)
	}
	m.on("tools/call", answer(textResult("us-east-1")))
	if r := m.do(t, "call", "read", "-H", "X-Region: us-east-1").exits(0); strings.Contains(r.stderr, "credential") {
		t.Errorf("a notice without a credential: %s", r.stderr)
	}
}

func TestToolsAndGridIDsAreData(t *testing.T) {
	m := newMock(t).on("tools/list", answer(`{"tools":[{"name":"read","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{"id":{"enum":["us-east-1"]}}}}]}`))
	m.do(t, "tools", "--json", "-H", "X-Region: us-east-1").exits(0).prints(`"us-east-1"`)

	m.on("tools/call", answer(textResult("note-1234567"), "Set-Cookie", "last=note-1234567"))
	listed := m.do(t, "call", "read").exits(0)
	grid := command(t, "grid", m.endpoint, "read", "--ids", "-", "--authorize", "follow")
	grid.Stdin = strings.NewReader(listed.stdout)
	finish(t, grid).exits(0).prints("note-1234567 ✓")
}

// planted is a server and a command line with a secret in every place that one can stand. The server echoes all of them.
type planted struct {
	*mock
	secrets []string
	flags   []string
}

func plant(t *testing.T, rt *rapid.T) *planted {
	p := &planted{mock: newMock(t)}
	shapes := rapid.SampledFrom([]string{`[a-z]{8}`, `[a-zA-Z]{12,30}`, `[0-9]{12,20}`, `[a-f0-9]{32}`, `[A-Za-z0-9+/]{22}==`})
	draw := func(name, shape string) string {
		// The start keeps secrets apart from each other and from ordinary text, whatever is drawn.
		start := "fdcb"
		if strings.HasPrefix(shape, "[0-9]") {
			start = "9753"
		}
		tag := strings.Repeat(start[len(p.secrets)%4:][:1], 1+len(p.secrets)/4)
		value := start + tag + rapid.StringMatching(shape).Draw(rt, name) + start
		p.secrets = append(p.secrets, value)
		return value
	}
	secret := func(name string) string { return draw(name, shapes.Draw(rt, name+"'s shape")) }
	encode := func(part string) string { return base64.RawURLEncoding.EncodeToString([]byte(part)) }

	claims := asJSON(map[string]string{"email": draw("email", `[a-z]{3,9}@mail\.example`), "upstream_token": secret("upstream token"), "aud": "notes"})
	jwt := encode(`{"alg":"RS256"}`) + "." + encode(claims) + "." + encode(secret("signature"))
	p.secrets = append(p.secrets[:2], jwt)
	unknownName := rapid.StringMatching(`x_[a-z]{3,10}`).Draw(rt, "unknown name")
	p.on("/token", send(200, asJSON(map[string]string{
		"access_token": jwt, "token_type": "Bearer", "refresh_token": secret("refresh token"), "provider_token": secret("provider token"),
		"device_secret": secret("device secret"), unknownName: draw("unknown member", `[a-f0-9]{32}`),
	})))
	p.on("/authorize", callBack("code="+draw("code", `[a-zA-Z0-9]{8,30}`)))

	path := "/" + draw("key in the path", `[a-f0-9]{16,32}`) + "/mcp"
	p.endpoint = p.URL + path + "?k=" + draw("key in the query", `[a-f0-9]{16,32}`)
	p.on(resourcePath, send(200, `{"resource":"$`+path+`","authorization_servers":["$"]}`))
	p.on(path, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+jwt {
			p.ServeOpenly(w, r)
		} else {
			challenge(w, r)
		}
	})
	scheme := rapid.SampledFrom([]string{"", "Bearer ", "Token token="}).Draw(rt, "scheme")
	p.flags = []string{"--authorize", "follow", "-v", "-H", "X-Api-Key: " + scheme + secret("API key"),
		"-H", "X-Anything: " + secret("header"), "-H", "Cookie: a=1; b=" + secret("cookie")}

	inText := asJSON(map[string]string{rapid.SampledFrom(secretNames).Draw(rt, "name in the result"): secret("member of the result")})
	cookie := secret("server's cookie")
	p.on("tools/call", func(w http.ResponseWriter, r *http.Request) {
		echo := fmt.Sprintf("%s %s, %s", inText, gjson.Get(bodyOf(r), "params.arguments.@values"), strings.Join(p.secrets, " and "))
		answer(textResult(echo), "Set-Cookie", "id="+cookie)(w, r)
	})
	return p
}

var secretNames = []string{"new_password", "github_token", "api-key", "token", "clientSecret", "AWS_SECRET_ACCESS_KEY", "passphrase",
	"access_token_value", "private_key_pem", "github_pat", "db_pass", "encryption_key"}

func TestNoPlantedSecretIsInATraceOrAnExport(t *testing.T) {
	forSomeCases(t, func(rt *rapid.T) {
		p := plant(t, rt)
		argument := "mine" + rapid.StringMatching(`[a-z]{8}( [a-z]{3,8})?`).Draw(rt, "argument")
		name := rapid.SampledFrom(secretNames).Draw(rt, "argument's name")

		path, called := saved(t, []string{"call", p.endpoint, "read", name + "=" + argument}, p.flags...)
		outputs := exportsOf(t, path)
		outputs["-v"] = called.exits(0).stderr
		for name, output := range outputs {
			for _, secret := range append(p.secrets, argument) {
				if at := strings.Index(output, secret); at >= 0 {
					rt.Fatalf("%s holds %s: %.300s", name, secret, output[max(0, at-150):])
				}
			}
		}
	})
}

func TestTheContentOfAnOwnCallIsNotKept(t *testing.T) {
	const content = "the minutes of the board"
	result := `{"content":[{"type":"text","text":"` + content + `"}],"structuredContent":{"` + content + `":1}}`
	overLines := func(w http.ResponseWriter, r *http.Request) {
		send(200, "data: "+strings.ReplaceAll(response(r, result), ",", ",\ndata: ")+"\n\n", "Content-Type", "text/event-stream")(w, r)
	}
	withLog := func(w http.ResponseWriter, r *http.Request) {
		logged := `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"` + content + `"}}`
		send(200, "data: "+logged+"\n\ndata: "+response(r, result)+"\n\n", "Content-Type", "text/event-stream")(w, r)
	}
	mislabelled := func(w http.ResponseWriter, r *http.Request) {
		send(200, response(r, result), "Content-Type", "text/event-stream")(w, r)
	}
	twice := func(w http.ResponseWriter, r *http.Request) { send(200, strings.Repeat(response(r, result), 2))(w, r) }
	for _, c := range []struct {
		handler http.HandlerFunc
		code    int
	}{{answer(result), 0}, {overLines, 0}, {withLog, 0}, {mislabelled, 1}, {twice, 1}} {
		guarded, open := newMock(t).on("tools/call", c.handler), newMock(t).on("tools/call", c.handler)
		open.on("/mcp", open.ServeOpenly)
		for _, m := range []*mock{guarded, open} {
			path, checked := saved(t, []string{"check", m.endpoint, "--login", "--authorize", "follow", "-v"})
			outputs := exportsOf(t, path)
			outputs["report"] = checked.exits(c.code).stdout + checked.stderr
			wantNoSecret(t, outputs, content)
			if !strings.Contains(outputs["trace"], "bytes, not kept") {
				t.Errorf("the trace does not say that the content is left out")
			}
		}
	}
}

func TestABinaryBodySurvivesTheHAR(t *testing.T) {
	const picture = "\x89PNG\r\n\x1a\n\xff\x00\xfe"
	m := newMock(t).on(resourcePath, send(200, picture, "Content-Type", "image/png"))
	path, _ := saved(t, []string{"check", m.endpoint})
	archive := mcpwalk(t, "export", path, "--as", "har").exits(0).stdout
	content := gjson.Get(archive, `log.entries.#(comment=="resource-metadata").response.content`)
	decoded, _ := base64.StdEncoding.DecodeString(content.Get("text").Str)
	if string(decoded) != picture || content.Get("encoding").Str != "base64" || int(content.Get("size").Int()) != len(picture) {
		t.Errorf("the HAR holds %s", content.Raw)
	}
}
