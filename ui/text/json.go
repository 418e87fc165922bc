package text

import (
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"mcpwalk/inspect/parse"
)

// PrettyJSON indents JSON, keeping the order of members and the spelling of values. It does not escape.
// Invalid JSON stays as it is, and so does JSON that indenting would blow up.
func PrettyJSON(s string) string {
	if deepest, indentation := parse.Nesting(s); deepest > parse.MaxDepth || indentation > 4*len(s)+1<<20 || !gjson.Valid(s) {
		return s
	}
	options := pretty.Options{Indent: "  "}
	if len(s) < 1<<18 { // keeping short lists on one line means trying each list twice
		options.Width = 72
	}
	return strings.TrimSuffix(pretty.PrettyOptions(s, &options), "\n")
}

var jsonToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*(?:":?|$)|-?\b\d[\d.eE+-]*|\b(?:true|false|null)\b`)
})

// ColourJSON escapes and colours one line of JSON, which may have been clipped.
// It only adds styles, so a line that is not JSON keeps every character.
func ColourJSON(line string) string {
	return jsonToken().ReplaceAllStringFunc(Line(line), func(token string) string {
		switch {
		case token[0] != '"':
			return Theme.Literal.Render(token)
		case strings.HasSuffix(token, `":`):
			return Theme.Key.Render(token[:len(token)-1]) + ":"
		}
		return Theme.String.Render(token)
	})
}
