package report

import (
	"bufio"
	"cmp"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/ui/text"
)

// Result writes a call's result. Text is escaped for a terminal and byte-exact for anything
// else, so out must be the bare stream: a colorprofile writer would strip parts of it.
func Result(out io.Writer, call *chain.Call, terminal bool) error {
	p := &printer{out: bufio.NewWriterSize(out, 64<<10), terminal: terminal}
	if call.Method == "tools/call" {
		p.toolResult(call.Reply.Result)
	} else {
		p.line(readable(call.Reply.Result))
	}
	if terminal {
		p.endLine()
	}
	return p.out.Flush()
}

// printer leaves errors to its bufio.Writer, which keeps the first one for Flush.
type printer struct {
	out      *bufio.Writer
	terminal bool
	midLine  bool
}

func (p *printer) toolResult(result string) {
	content, hasText := gjson.Get(result, "content"), false
	if !content.IsArray() {
		content = gjson.Result{}
	}
	for _, item := range content.ForEach {
		if encoded, ok := encodedString(item.Raw, "text"); ok {
			p.endLine()
			p.decode(encoded)
			hasText = hasText || encoded != ""
		} else {
			p.line(Item(item))
		}
	}
	if hasText {
		return
	}
	if structured := gjson.Get(result, "structuredContent"); structured.Exists() {
		p.line(readable(structured.Raw))
	} else if !content.IsArray() {
		p.line(readable(result))
	}
}

func (p *printer) write(s string) {
	if s == "" {
		return
	}
	p.midLine = s[len(s)-1] != '\n'
	if p.terminal {
		_ = text.WriteBlock(p.out, s)
	} else {
		_, _ = p.out.WriteString(s)
	}
}

func (p *printer) endLine() {
	if p.midLine {
		p.write("\n")
	}
}

func (p *printer) line(s string) {
	p.endLine()
	p.write(s)
	p.endLine()
}

// decode writes the inside of a JSON string, copying only its runs of escapes.
func (p *printer) decode(encoded string) {
	for {
		start := strings.IndexByte(encoded, '\\')
		if start < 0 {
			p.write(encoded)
			return
		}
		end := start
		for end+1 < len(encoded) && encoded[end] == '\\' {
			if encoded[end+1] == 'u' {
				end += 4
			}
			end += 2
		}
		end = min(max(end, start+1), len(encoded))
		p.write(encoded[:start])
		p.write(gjson.Parse(`"` + encoded[start:end] + `"`).Str)
		encoded = encoded[end:]
	}
}

// encodedString finds a string member of an item without decoding it, which gjson would do into two copies.
func encodedString(item, name string) (encoded string, ok bool) {
	for i, depth := 0, 0; i < len(item); i++ {
		switch item[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			start := i + 1
			i = parse.StringEnd(item, start)
			if depth != 1 || item[start:i] != name || i == len(item) {
				continue
			}
			after, isName := strings.CutPrefix(strings.TrimSpace(item[i+1:]), ":")
			if value, isString := strings.CutPrefix(strings.TrimSpace(after), `"`); isName && isString {
				return value[:parse.StringEnd(value, 0)], true
			}
		}
	}
	return "", false
}

// Item stands in for an item that is not text, such as [image · image/png · 12.0 KiB].
func Item(item gjson.Result) string {
	kind := cmp.Or(item.Get("type").Str, "unknown content")
	if embedded := item.Get("resource"); embedded.IsObject() {
		item = embedded
	}
	return describe(kind, item)
}

func describe(kind string, item gjson.Result) string {
	size := ""
	base64 := strings.TrimRight(cmp.Or(item.Get("data").Str, item.Get("blob").Str), "=")
	if n := len(base64)*3/4 + len(item.Get("text").Str); n > 0 {
		size = text.Bytes(n)
	}
	return "[" + text.Clip(dotted(kind, item.Get("uri").Str, item.Get("mimeType").Str, size), 500) + "]"
}

// readable indents JSON, unless there is more of it than a person would read.
func readable(json string) string {
	if len(json) > 1<<20 {
		return json
	}
	return text.PrettyJSON(json)
}
