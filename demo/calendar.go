package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const linkPath = "/link/"

// A link is a page on which the person connects a calendar, out of the client's sight.
type link struct {
	visited chan struct{}
	finish  func()
}

// linkCalendar asks for a visit to a page, and keeps that page's id in the request's state.
func (s *Server) linkCalendar(ctx context.Context, c call[struct{}]) (*mcp.CallToolResult, error) {
	capabilities := c.ClientCapabilities()
	if capabilities == nil || capabilities.Elicitation == nil || capabilities.Elicitation.URL == nil {
		return nil, errors.New("elicitation_required: the client did not declare URL elicitation")
	}
	id := c.Params.RequestState
	page := s.links.get(id)
	answer, answered := c.Params.InputResponses["link"].(*mcp.ElicitResult)
	switch {
	case page == nil || !answered:
		return s.askForVisit(s.newLink()), nil
	case answer.Action != "accept":
		s.links.take(id)
		return textResult("not linked"), nil
	case s.opts.Era != Modern: // The request stays open while the person is on the page.
		select {
		case <-page.visited:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	select {
	case <-page.visited:
		s.links.take(id)
		return textResult("calendar linked"), nil
	default:
		return s.askForVisit(id), nil
	}
}

func (s *Server) newLink() (id string) {
	id, visited := strings.ToLower(rand.Text()), make(chan struct{})
	s.links.put(id, &link{visited, sync.OnceFunc(func() { close(visited) })})
	return id
}

func (s *Server) askForVisit(id string) *mcp.CallToolResult {
	question := &mcp.ElicitParams{Mode: "url", Message: "Connect your calendar to Demo Notes.", URL: s.origin + linkPath + id}
	if s.opts.Era != Modern {
		question.ElicitationID = id
	}
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"link": question}, RequestState: id}
}

// serveLink stands in for another service's login. A real page would first check that its visitor is the token's user.
func (s *Server) serveLink(w http.ResponseWriter, r *http.Request) {
	page := s.links.get(r.PathValue("id"))
	switch {
	case page == nil:
		sendPage(w, http.StatusNotFound, pagePolicy, "This link has expired", "<p>Call the tool again for a new one.</p>")
	case r.Method == http.MethodPost:
		page.finish()
		sendPage(w, http.StatusOK, pagePolicy, "Calendar connected", "<p>You can go back to your client.</p>")
	default:
		sendPage(w, http.StatusOK, pagePolicy, "Connect your calendar", `<p>Your client sees nothing of this page. The demo has no real calendar.</p>
<form method="post"><footer><button type="submit" id="approve">Connect</button></footer></form>`)
	}
}
