package demo

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	methodCall       = "tools/call"
	methodInitialize = "initialize"
	codeServerError  = -32000

	// accessKey carries the verified caller to the tool in _meta, the one
	// channel that every transport has. The gate overwrites a client's own.
	accessKey = "notes/access"
)

// A visit is one HTTP request to the MCP endpoint, with its token checked.
type visit struct {
	*http.Request
	w        http.ResponseWriter
	rpc      jsonrpc.Request // zero unless the body is a request or a notification
	tool     string
	access   *access // nil without a valid token
	tokenErr error   // nil without a token
}

// A gate answers matching MCP requests once their token and body have been read.
type gate struct {
	matches func(*visit) bool
	answer  func(*visit)
}

func (d *deployment) serveMCP(w http.ResponseWriter, r *http.Request) {
	v := &visit{Request: r, w: w}
	if token := accessToken(r); token != "" {
		v.access, v.tokenErr = d.admit(v, token)
	}
	bodyErr := v.readBody()
	for _, g := range d.gates {
		if g.matches(v) {
			g.answer(v)
			return
		}
	}
	switch scope := d.scopeFor(v); {
	case d.needsLogin(v):
		d.askForLogin(v, http.StatusUnauthorized)
	case bodyErr != nil:
		v.fail(http.StatusBadRequest, jsonrpc.CodeParseError, bodyErr.Error())
	case scope != "" && !slices.Contains(v.access.scopes, scope):
		d.askForScope(v, scope)
	case d.takesAsTask(v):
		d.serveTask(v)
	default:
		d.sessions.serve(v)
	}
}

func (d *deployment) needsLogin(v *visit) bool {
	return v.access == nil && (v.tokenErr != nil || v.rpc.Method == methodCall || d.protectAll || d.scopeFor(v) != "")
}

// readBody decodes the message as the SDK will, and puts the body back for it.
func (v *visit) readBody() error {
	if v.Method != http.MethodPost {
		return nil
	}
	body, err := io.ReadAll(v.Body)
	if err != nil {
		return err
	}
	message, err := jsonrpc.DecodeMessage(body)
	if err != nil {
		return errors.New("the body must be one JSON-RPC 2.0 message")
	}
	if request, ok := message.(*jsonrpc.Request); ok {
		v.rpc = *request
	}
	needsCaller := slices.Contains([]string{methodCall, methodRead, methodPrompt, methodComplete}, v.rpc.Method)
	if needsCaller && v.access != nil {
		body, err = v.stampCall()
		if err != nil {
			return err
		}
	}
	v.Body, v.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return nil
}

// member finds a value in the request's params, or returns nil if there is none at that path.
func (v *visit) member(path ...string) json.RawMessage {
	value := v.rpc.Params
	for _, name := range path {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(value, &members)
		value = members[name]
	}
	return value
}

// param reads a string in the request's params, or returns "" if there is none at that path.
func (v *visit) param(path ...string) (text string) {
	_ = json.Unmarshal(v.member(path...), &text)
	return text
}

// stampCall notes which tool is called, if any, and returns the request with its caller in _meta.
func (v *visit) stampCall() ([]byte, error) {
	var params, meta map[string]json.RawMessage // maps, because structs match keys in any case
	unread := json.Unmarshal(v.rpc.Params, &params)
	if v.rpc.Method == methodCall && json.Unmarshal(params["name"], &v.tool) != nil {
		return nil, errors.New("tools/call needs params with the name of a tool")
	}
	if unread != nil || params == nil {
		return nil, errors.New(v.rpc.Method + " needs params")
	}
	if err := json.Unmarshal(params["_meta"], &meta); err != nil || meta == nil {
		meta = map[string]json.RawMessage{}
	}
	meta[accessKey] = fmt.Appendf(nil, "%q", v.access.id)
	params["_meta"], _ = json.Marshal(meta) // Both hold only JSON that has just been read, so they encode.
	v.rpc.Params, _ = json.Marshal(params)
	return jsonrpc.EncodeMessage(&v.rpc)
}

// challenge builds the WWW-Authenticate value of RFC 6750 §3 and RFC 9728 §5.1.
func (d *deployment) challenge(r *http.Request, scope string, problem *oauthError) string {
	params := []string{`realm="notes"`}
	if d.pointerPath != "" {
		params[0] = fmt.Sprintf("resource_metadata=%q", d.originOf(r)+d.pointerPath)
	}
	if scope != "" {
		params = append(params, fmt.Sprintf("scope=%q", scope))
	}
	if problem != nil {
		params = append(params, fmt.Sprintf("error=%q, error_description=%q", problem.Code, problem.Description))
	}
	if d.requireProof || presentsBoundToken(r) {
		return dpop + " " + strings.Join(append(params, `algs="ES256"`), ", ")
	}
	return "Bearer " + strings.Join(params, ", ")
}

func (d *deployment) askForLogin(v *visit, status int) {
	problem, isNamed := errors.AsType[*oauthError](v.tokenErr) // A request without a token gets no error code.
	if v.tokenErr != nil && !isNamed {
		problem = refuse("invalid_token", v.tokenErr.Error())
	}
	v.turnAway(status, d.challenge(v.Request, d.challengeScope, problem), "Authentication required")
}

func (d *deployment) askForScope(v *visit, scope string) {
	subject := "request"
	if v.rpc.Method == methodCall {
		subject = "tool"
	}
	problem := refuse("insufficient_scope", "This "+subject+" needs the scope "+scope)
	v.turnAway(http.StatusForbidden, d.challenge(v.Request, scope, problem), problem.Description)
}

// turnAway sends a challenge in the header, and for a tool call in the result too.
func (v *visit) turnAway(status int, challenge, text string) {
	if status != http.StatusOK {
		v.w.Header().Set("WWW-Authenticate", challenge)
	}
	if v.rpc.Method != methodCall {
		v.fail(status, codeServerError, text)
		return
	}
	v.failCall(status, text, mcp.Meta{"mcp/www_authenticate": []string{challenge}})
}

type rpcReply struct {
	Version string         `json:"jsonrpc"`
	ID      any            `json:"id"`
	Result  any            `json:"result,omitempty"`
	Error   *jsonrpc.Error `json:"error,omitempty"`
}

type failedCall struct {
	ResultType string        `json:"resultType,omitempty"`
	IsError    bool          `json:"isError"`
	Content    []mcp.Content `json:"content"`
	Meta       mcp.Meta      `json:"_meta,omitempty"`
}

func (v *visit) failCall(status int, text string, meta mcp.Meta) {
	result := &failedCall{IsError: true, Content: textResult(text).Content, Meta: meta}
	if v.Header.Get("Mcp-Protocol-Version") >= string(Modern) {
		result.ResultType = "complete"
	}
	sendJSON(v.w, status, rpcReply{Version: "2.0", ID: v.rpc.ID.Raw(), Result: result})
}

func (v *visit) fail(status int, code int64, message string) {
	sendJSON(v.w, status, rpcReply{Version: "2.0", ID: v.rpc.ID.Raw(), Error: &jsonrpc.Error{Code: code, Message: message}})
}
