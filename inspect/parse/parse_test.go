package parse_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcpwalk/inspect/parse"
)

var challenges = []struct {
	header, want string
	problems     int
}{
	{`Bearer`, `[{Bearer  []}]`, 0},
	{`Bearer realm="", scope = "a b"`, `[{Bearer  [{realm } {scope a b}]}]`, 0},
	{`Negotiate abc=, Bearer error=invalid_token`, `[{Negotiate abc= []} {Bearer  [{error invalid_token}]}]`, 0},
	{`Basic realm="a, \"b\"", Bearer scope="c"`, `[{Basic  [{realm a, "b"}]} {Bearer  [{scope c}]}]`, 0},
	{`'Bearer scope="a"'`, `[{Bearer  [{scope a}]}]`, 0},
	{`Bearer resource_metadata=https://a.test/x`, `[{Bearer  [{resource_metadata https://a.test/x}]}]`, 1},
	{`Bearer a="1" b="2"`, `[{Bearer  [{a 1} {b 2}]}]`, 1},
	{`Bearer a="1", a="2`, `[{Bearer  [{a 1} {a 2}]}]`, 2},
	{`scope="a"`, `[{  [{scope a}]}]`, 1},
}

func TestChallenges(t *testing.T) {
	for _, c := range challenges {
		if found, problems := parse.Challenges(c.header); fmt.Sprint(found) != c.want || len(problems) != c.problems {
			t.Errorf("%s: %v, with problems %q", c.header, found, problems)
		}
	}
}

// Whatever is read, written out properly, must read the same.
func FuzzChallenges(f *testing.F) {
	for _, c := range challenges {
		f.Add(c.header)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	f.Fuzz(func(t *testing.T, header string) {
		found, _ := parse.Challenges(header)
		for _, c := range found {
			var params []string
			for _, p := range c.Params {
				params = append(params, p.Name+`="`+quote.Replace(p.Value)+`"`)
			}
			if again, _ := parse.Challenges("Bearer " + strings.Join(params, ", ")); !slices.Equal(again[0].Params, c.Params) {
				t.Errorf("%q became %q", c.Params, again)
			}
		}
	})
}

const stream = "\uFEFF: hello\r\nevent: a\r\nid: 7\r\nretry: 50\r\ndata: 1\r\ndata:2\r\n\r\ndata: 3\r\rdata\n\nid: \x00\n\nid: 8\ndata: cut"

func TestStream(t *testing.T) {
	var s parse.Stream
	want := []parse.Event{{Type: "a", Data: "1\n2"}, {Data: "3"}, {Data: "cut", Unfinished: true}}
	if got := s.Read(stream, true); !slices.Equal(got, want) || s.LastID != "7" || s.Retry.Milliseconds() != 50 {
		t.Errorf("read %+v, with %+v", got, s)
	}
}

func FuzzStreamInChunks(f *testing.F) {
	for size := range uint8(8) {
		f.Add(stream, size)
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var chunked parse.Stream
		var events []parse.Event
		for end := 0; end < len(text); end += int(size) + 1 {
			events = append(events, chunked.Read(text[:end], false)...)
		}
		if events, whole := append(events, chunked.Read(text, true)...), new(parse.Stream).Read(text, true); !slices.Equal(events, whole) {
			t.Errorf("in chunks %+v, whole %+v", events, whole)
		}
	})
}

var messages = map[string]error{
	`{"jsonrpc":"2.0","id":1,"result":{}}`:                    nil,
	`{"jsonrpc":"2.0","id":"1","result":{}}`:                  nil,
	`{"jsonrpc":"2.0","id":null,"error":{"code":-32000}}`:     nil,
	"\uFEFF" + `{"id":1,"result":{"n":12345678901234567890}}`: nil,
	`{"jsonrpc":"2.0","id":1,"Result":{}}`:                    parse.ErrNotRPC,
	`{"error":"invalid_token"}`:                               parse.ErrNotRPC,
	`{"a":1,}`:                                                parse.ErrNotJSON,
	`[]`:                                                      parse.ErrNotObject,
	` <!doctype html>`:                                        parse.ErrHTML,
	``:                                                        parse.ErrEmpty,
	`{"result":` + strings.Repeat("[", parse.MaxDepth) + "]]}": parse.ErrTooDeep,
}

func TestRPC(t *testing.T) {
	for text, want := range messages {
		if m, err := parse.RPC(text); !errors.Is(err, want) || m.Answers("1") != (want == nil) {
			t.Errorf("%.60s: %+v, %v", text, m, err)
		}
	}
}

// The reports embed these parts as they are, so they must be JSON.
func FuzzRPC(f *testing.F) {
	for text := range messages {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, _ := parse.RPC(text)
		for _, part := range []string{m.ID, m.Params, m.Result} {
			if part != "" && !json.Valid([]byte(part)) {
				t.Errorf("%q is not JSON", part)
			}
		}
	})
}

func TestArgument(t *testing.T) {
	const schema = `{"$defs":{"id":{"type":"string"},"loop":{"$ref":"#/$defs/loop"}},"properties":{"s":{"type":"string"},"n":{"type":"number"},
		"ref":{"$ref":"#/$defs/id"},"loop":{"$ref":"#/$defs/loop"},"maybe":{"type":["string","null"]},"e":{"enum":["1","2"]},"a.b":{"type":"string"}}}`
	for name, want := range map[string]string{"s": `"1"`, "ref": `"1"`, "maybe": `"1"`, "e": `"1"`, "a.b": `"1"`, "n": "1", "loop": "1", "unknown": "1"} {
		if got := string(parse.Argument(schema, name, "1")); got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
	if got := string(parse.Argument(schema, "n", "one")); got != `"one"` {
		t.Errorf("text that is not JSON became %s", got)
	}
}
