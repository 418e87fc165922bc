package report_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/ui/report"
)

// FuzzReadable wants no resource, prompt or completion to give a terminal a control character.
func FuzzReadable(f *testing.F) {
	f.Add(`{"contents":[{"uri":"n://a","text":"a\u001b[2J\n\ud83d\ude00"},{"uri":"n://b","mimeType":"image/png","blob":"AA\/="}]}`)
	f.Add(`{"contents":[{"blob":"AAE="}],"completion":{"values":["a\u009b",1],"total":3}}`)
	f.Add(`{"messages":[{"role":"user","content":{"type":"text","text":"a\rb"}},{"content":[{"type":"resource","resource":{"uri":"n://a","text":"c"}}]}]}`)
	f.Fuzz(func(t *testing.T, result string) {
		if !gjson.Valid(result) {
			return
		}
		for _, method := range []string{"resources/read", "prompts/get", "completion/complete"} {
			call := new(chain.Call)
			call.Method, call.Reply.Result = method, result
			var shown strings.Builder
			_ = report.Readable(&shown, call, false) // A blob may be bad, and a pipe gets any bytes.
			shown.Reset()
			err := report.Readable(&shown, call, true)
			isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
			if err != nil || strings.ContainsFunc(strings.ReplaceAll(shown.String(), "\r\n", "\n"), isControl) {
				t.Errorf("%s shows %q: %v", method, shown.String(), err)
			}
		}
	})
}
