package demo

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	methodRead = "resources/read"

	guideURI     = "notes://guide"
	logoURI      = "notes://logo"
	reportURI    = "notes://report"
	notePrefix   = "notes://note/"
	noteTemplate = notePrefix + "{id}"

	guide = "Call list_notes first. The owner decides which projects a connection can reach. " +
		"An edit needs the note's current version and a fresh idempotency key."
)

// library serves the resources and the prompts.
type library struct {
	server  *mcp.Server
	notes   *notebook
	ledger  *ledger
	reports atomic.Int64 // how many have been run
}

// scopeToRead is the scope that the gate enforces for a resource. The guide and the logo are public.
func scopeToRead(uri string) string {
	switch {
	case uri == reportURI:
		return scopeRun
	case strings.HasPrefix(uri, notePrefix):
		return scopeRead
	}
	return ""
}

func (l *library) addResources() {
	l.server.AddResource(&mcp.Resource{URI: guideURI, Name: "guide", Description: "How to use these tools.", MIMEType: "text/plain"}, serving(guide))
	l.server.AddResource(&mcp.Resource{URI: logoURI, Name: "logo", Description: "A small picture.", MIMEType: "image/png"}, readLogo)
	l.server.AddResourceTemplate(&mcp.ResourceTemplate{
		URITemplate: noteTemplate, Name: "note", Description: "A note's text. It needs " + scopeRead + ".", MIMEType: "text/plain",
	}, l.readNote)
	l.publishReport("No report has been run.")
}

// publishReport replaces the report's entry, at which the SDK sends list_changed.
func (l *library) publishReport(text string) {
	l.server.AddResource(&mcp.Resource{
		URI: reportURI, Name: "report", Description: "The count of reports. It needs " + scopeRun + ".", MIMEType: "text/plain",
		Meta: mcp.Meta{"notes/reports": l.reports.Load()}, Size: int64(len(text)),
	}, serving(text))
}

// announce logs each call of a tool to a client that has asked for logs, and counts the reports.
//
//nolint:staticcheck // Logging is deprecated, but clients of every era can still ask for it.
func (l *library) announce(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		call, isCall := req.(*mcp.CallToolRequest)
		if !isCall {
			return next(ctx, method, req)
		}
		log := func(level mcp.LoggingLevel, event string) {
			message := &mcp.LoggingMessageParams{Level: level, Logger: "notes", Data: call.Params.Name + " " + event}
			_ = call.Session.Log(ctx, message) // A client that has left misses nothing.
		}
		log("debug", "begins")
		result, err := next(ctx, method, req)
		if ended, _ := result.(*mcp.CallToolResult); err != nil || ended == nil || ended.IsError {
			log("warning", "has failed")
			return result, err
		}
		log("info", "has answered")
		if call.Params.Name == "run_report" {
			l.publishReport(fmt.Sprintf("Reports run: %d.", l.reports.Add(1)))
		}
		return result, nil
	}
}

func textContents(uri, text string) *mcp.ReadResourceResult {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: "text/plain", Text: text}}}
}

func serving(text string) mcp.ResourceHandler {
	return func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return textContents(req.Params.URI, text), nil
	}
}

func readLogo(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	image, err := base64.StdEncoding.DecodeString(thumbnail)
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: logoURI, MIMEType: "image/png", Blob: image}}}, err
}

func (l *library) readNote(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	id, _ := url.PathUnescape(strings.TrimPrefix(req.Params.URI, notePrefix)) // No note has an id that cannot be read.
	n, err := l.noteFor(req.Params.Meta, id)
	return textContents(req.Params.URI, n.Text), err
}

// noteFor reads a note as the caller that the gate has named. Only a tool has isError, so a denial is a JSON-RPC error.
func (l *library) noteFor(meta mcp.Meta, id string) (note, error) {
	caller := l.ledger.callerOf(meta)
	if caller == nil {
		return note{}, errInvalidToken
	}
	n, err := l.notes.read(caller, id)
	if err != nil {
		return note{}, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	return n, nil
}
