//go:build interop && linux

package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// editorPort is where drivers/vscode.js serves the editor's own pages.
const editorPort = 18080

type exchange struct {
	request              *http.Request
	body                 string
	status               int // 0 without a reply
	rawRequest, rawReply []byte
	packet               int
}

func exchangesIn(streams map[direction]*stream) (exchanges []exchange) {
	for way, requests := range streams {
		replies := streams[direction{way.to, way.from}]
		if replies != nil && way.to != editorPort {
			exchanges = append(exchanges, readConnection(requests, replies)...)
		}
	}
	slices.SortFunc(exchanges, func(a, b exchange) int { return a.packet - b.packet })
	return exchanges
}

// A cursor reads a stream and knows how far it has come.
type cursor struct {
	*bufio.Reader
	source *bytes.Reader
}

func newCursor(data []byte) cursor {
	source := bytes.NewReader(data)
	return cursor{bufio.NewReader(source), source}
}

func (c cursor) offset() int { return int(c.source.Size()) - c.source.Len() - c.Buffered() }

// readConnection finds nothing in a stream that does not hold requests. A body that was cut short is kept as far as it came.
func readConnection(requests, replies *stream) (exchanges []exchange) {
	sent, received := newCursor(requests.data), newCursor(replies.data)
	for {
		requestStart, replyStart := sent.offset(), received.offset()
		request, err := http.ReadRequest(sent.Reader)
		if err != nil {
			return exchanges
		}
		body, _ := io.ReadAll(request.Body)
		e := exchange{request: request, body: string(body), packet: requests.packetAt[requestStart]}
		if reply, err := http.ReadResponse(received.Reader, request); err == nil {
			_, _ = io.Copy(io.Discard, reply.Body)
			e.status = reply.StatusCode
		}
		e.rawRequest, e.rawReply = requests.data[requestStart:sent.offset()], replies.data[replyStart:received.offset()]
		exchanges = append(exchanges, e)
	}
}

// steps are in the order of a login. An MCP request without a token is only "connect", whatever its method.
var steps = []string{"none", "connect", "resource-metadata", "server-metadata", "register", "authorize", "token", "session", "tools", "call"}

// step goes by the request's content where it can, because endpoints may have any path.
func (e exchange) step() string {
	method := gjson.Get(e.body, "method").String()
	hasToken := strings.HasPrefix(strings.ToLower(e.request.Header.Get("Authorization")), "bearer ")
	path := e.request.URL.Path
	switch {
	case strings.Contains(path, "oauth-protected-resource"):
		return "resource-metadata"
	case strings.Contains(path, "/.well-known/"):
		return "server-metadata"
	case gjson.Get(e.body, "redirect_uris").Exists():
		return "register"
	case e.request.URL.Query().Has("response_type"):
		return "authorize"
	case strings.Contains(e.body, "grant_type="):
		return "token"
	case e.request.UserAgent() == browserAgent:
		return "none"
	case !hasToken:
		return "connect"
	case method == "tools/call":
		return "call"
	case method == "tools/list":
		return "tools"
	}
	return "session"
}

// furthestStep returns the furthest step that a request reached, and the status of the last reply there.
func furthestStep(exchanges []exchange) (step, status string) {
	step, status = "none", "-"
	for _, e := range exchanges {
		if e.step() == "none" || slices.Index(steps, e.step()) < slices.Index(steps, step) {
			continue
		}
		if e.step() != step {
			step, status = e.step(), "-"
		}
		if e.status != 0 {
			status = strconv.Itoa(e.status)
		}
	}
	return step, status
}
