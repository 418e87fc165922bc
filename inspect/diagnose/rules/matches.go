package rules

import (
	"cmp"
	"fmt"
	"strings"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/trace"
)

// noExchange stands in a match that no exchange bears out.
var noExchange = &exchange{}

// showReply is the check of a rule whose needs say all, and whose finding shows what the server answered.
func showReply(e *evidence) *match { return &match{Seen: e.Answer} }

// replyOf is a match that shows what another exchange than the deciding one got.
func replyOf(x *exchange, cause string) *match {
	return &match{Exchange: x, Cause: cause, Seen: diagnose.Answer(x)}
}

// listing is a match whose cause names the items, or nil if there are none.
func listing(cause string, items []string) *match {
	if len(items) == 0 {
		return nil
	}
	return &match{Cause: fmt.Sprintf(cause, list(items))}
}

// list names the first few items of many.
func list(items []string) string {
	const most = 4
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func orNone(value string) string { return cmp.Or(value, "(none)") }

// eachReply makes a check of the first answered exchange of a purpose that has a match.
func eachReply(purpose trace.Purpose, check func(*evidence, *exchange) *match) func(*evidence) *match {
	return func(e *evidence) *match {
		for _, x := range e.Answered(purpose) {
			if m := check(e, x); m != nil {
				m.Exchange = x
				return m
			}
		}
		return nil
	}
}
