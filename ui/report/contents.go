package report

import (
	"bufio"
	"encoding/base64"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/ui/text"
)

// ErrBadBlob says that a resource's bytes could not be written whole.
var ErrBadBlob = errors.New("the resource's blob is not base64")

// Readable is Result for a resource, a prompt or a completion, which it writes as text in place of their JSON.
// A resource that is one blob goes to a pipe as its bytes. A terminal is never given bytes.
func Readable(out io.Writer, call *chain.Call, terminal bool) error {
	p := &printer{out: bufio.NewWriterSize(out, 64<<10), terminal: terminal}
	var err error
	switch call.Method {
	case "resources/read":
		err = p.contents(call.Reply.Result)
	case "prompts/get":
		p.messages(call.Reply.Result)
	case "completion/complete":
		for _, value := range chain.ReadCompletion(call).Values {
			p.line(value)
		}
	default:
		return Result(out, call, terminal)
	}
	if terminal {
		p.endLine()
	}
	return errors.Join(err, p.out.Flush())
}

func (p *printer) contents(result string) error {
	contents := gjson.Get(result, "contents")
	if !contents.IsArray() {
		p.line(readable(result))
		return nil
	}
	items := contents.Array()
	for _, item := range items {
		if len(items) > 1 {
			p.line(describe("resource", item))
		}
		encoded, isText := encodedString(item.Raw, "text")
		blob, isBlob := encodedString(item.Raw, "blob")
		switch {
		case isText && (encoded != "" || !isBlob):
			p.decode(encoded)
		case len(items) > 1:
		case !isBlob:
			p.line(readable(item.Raw))
		case p.terminal:
			p.line(describe("binary", item) + " To get the bytes, send the output to a file.")
		default:
			return p.blob(blob)
		}
	}
	return nil
}

// blob decodes base64 as it writes it, so that a large one is not held twice.
func (p *printer) blob(encoded string) error {
	if strings.Contains(encoded, `\`) {
		encoded = gjson.Parse(`"` + encoded + `"`).Str
	}
	decoder := base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(strings.TrimRight(encoded, "=\r\n")))
	// Hiding the writer's ReadFrom keeps the writes large: the decoder gives less than a kilobyte at a time.
	_, err := io.Copy(struct{ io.Writer }{p.out}, decoder)
	if _, corrupt := errors.AsType[base64.CorruptInputError](err); corrupt || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrBadBlob
	}
	return nil // Flush reports a failed write.
}

func (p *printer) messages(result string) {
	messages := gjson.Get(result, "messages")
	if !messages.IsArray() {
		p.line(readable(result))
		return
	}
	for i, message := range messages.Array() {
		if i > 0 {
			p.write("\n")
		}
		p.line(text.Clip(message.Get("role").Str, 40) + ":")
		for _, item := range message.Get("content").Array() {
			if words := item.Get("text"); words.Exists() {
				p.line(words.String())
			} else {
				p.line(Item(item))
				p.line(item.Get("resource.text").Str)
			}
		}
	}
}
