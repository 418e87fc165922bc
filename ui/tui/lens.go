package tui

import (
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui/detail"
)

// lens is how a snapshot departs from the log.
type lens struct {
	concealed bool // diagnoses are left out, for a learner to make them
	demo      bool
}

// adjust words an event for the screen, and reports whether it belongs there. What the event points to is shared, and stays as it is.
func (s *snapshot) adjust(e *trace.Event) (shown bool) {
	switch {
	case e.Finding != nil && s.Interrupts(*e.Finding): // the person knows, and the server is not at fault
		s.cancelled = e.Attempt
		return false
	case e.Finding != nil:
		return !s.concealed
	case e.Ended != nil && e.Attempt == s.cancelled:
		e.Ended = &trace.Ended{Outcome: trace.Skipped, Summary: detail.CancelledSummary}
		if a := s.Attempt(e.Attempt); a != nil && a.Step != trace.StepCall && s.Token == nil {
			e.Ended.Outcome = trace.Failed // so that the headline names the step at which the login was left
		}
	case s.concealed && e.Response != nil && e.Response.Failure != nil: // its kind is the rule's name
		response, failure := *e.Response, *e.Response.Failure
		failure.Kind, response.Failure, e.Response = "failed", &failure, &response
	case s.demo && e.Question != nil && e.Question.Kind == trace.AskBrowser && s.Authorization != nil && s.Authorization.Mode != "paste":
		question := *e.Question
		question.Prompt, e.Question = "This is where a person consents. Press Enter to approve here, or y to copy the URL for a browser.", &question
	}
	return true
}
