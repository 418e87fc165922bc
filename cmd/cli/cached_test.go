package cli_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestA304InAnArchiveStandsForTheCachedReply(t *testing.T) {
	t.Parallel()
	const (
		pointer  = "https://notes.example/metadata"
		lookup   = "https://auth.example" + serverPath
		resource = `{"resource":"https://notes.example/mcp","authorization_servers":["https://auth.example"],"scopes_supported":["read"]}`
		server   = `{"issuer":"https://auth.example","authorization_endpoint":"https://auth.example/a","token_endpoint":"https://auth.example/t",` +
			`"registration_endpoint":"https://auth.example/r","response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`
		refusal = `{"request":{"method":"POST","url":"https://notes.example/mcp","postData":{"text":"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\"}"}},` +
			`"response":{"status":401,"headers":[{"name":"WWW-Authenticate","value":"Bearer resource_metadata=\"` + pointer + `\""}]}}`
	)
	get := func(url string, status int, body string) string {
		text, _ := json.Marshal(body)
		return fmt.Sprintf(`{"request":{"method":"GET","url":%q},"response":{"status":%d,"content":{"mimeType":"application/json","text":%s}}}`, url, status, text)
	}
	open := func(entries ...string) result {
		return mcpwalk(t, "open", writeFile(t, "walk.har", `{"log":{"entries":[`+strings.Join(entries, ",")+`]}}`), "--json")
	}

	carried := open(refusal, get(pointer, 304, resource), get(lookup, 304, server)).exits(0)
	carried.prints("issuer https://auth.example", `"unfinished": "authorize"`)
	if strings.Contains(carried.stdout, "metadata-sloppy") {
		t.Error("a 304 needs no Content-Type")
	}
	open(get(pointer, 200, resource), refusal, get(pointer, 304, "")).exits(0).prints("resource https://notes.example/mcp")
	open(refusal, get(pointer, 304, "")).exits(0).prints("the HAR lacks the reply's body")
	open(refusal, get(pointer, 304, resource), get(lookup, 304, strings.Replace(server, `example"`, `example/"`, 1))).blames("server-metadata issuer-mismatch")
}
