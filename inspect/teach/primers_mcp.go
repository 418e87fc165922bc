package teach

import (
	"slices"
	"strconv"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

const (
	onTasks = "For slow work, a server may answer a call with a task: an id that the client asks about until the result is there. " +
		"No connection has to stay open, and the call itself is sent only once."
	onVisits = "What the client must not see, such as a password for another service, is entered on a page in the browser. " +
		"The client shows the whole URL and opens it only if the person agrees. The server learns the outcome from the page, not from the client."
	onExtensions = "Each side lists what it can do beyond the core: its capabilities, and among them its extensions. " +
		"The other side may use only what is listed."
)

func tasksPrimer() Lesson {
	return Lesson{Title: "Tasks", Source: "MCP Tasks extension (SEP-2663); MCP 2025-11-25 Tasks", Sections: []Section{{
		Heading: "What they are for",
		Text:    onTasks,
	}, {
		Heading: "The statuses",
		Figure: rows("working", "wait, then ask again", "input_required", "the server waits for an answer",
			"completed", "the result is there", "failed", "the work ended in an error", "cancelled", "no result will come"),
	}, {
		Heading: "Two versions",
		Text:    "They share their statuses and tasks/get, and little else.",
		Figure: []string{
			"           2025-11-25       2026-07-28",
			"decided    by the client    by the server",
			"result     tasks/result     in tasks/get",
			"questions  on its stream    in tasks/get",
			"answers    as responses     tasks/update",
		},
	}, {
		Heading: "What goes wrong",
		Text: "The task lives in one replica's memory, and a poll reaches another. The token expires on the way, and the client " +
			"repeats the call and not the poll, so the work is done twice. A client leaves without tasks/cancel, and the work runs on.",
	}}}
}

func elicitationPrimer() Lesson {
	return Lesson{Title: "Elicitation", Source: "MCP Elicitation; MCP Multi Round-Trip Requests", Sections: []Section{{
		Heading: "What it is for",
		Text:    "In the middle of a call, a server can ask the person for something: to fill in a form, or to visit a page. The person accepts, declines or cancels.",
	}, {
		Heading: "A page",
		Text:    onVisits,
	}, {
		Heading: "How it is asked",
		Text: "From 2026-07-28 on, the result is input_required, and the client sends the call again with the answers. " +
			"Before that, the server sends elicitation/create while the call is open, or refuses the call with error -32042, which lists pages.",
	}, {
		Heading: "What goes wrong",
		Text: "The server asks in a mode that the client did not declare. A form asks for a password. The page does not check who " +
			"its visitor is, so a forwarded link connects somebody else's account.",
	}}}
}

func extensionsPrimer() Lesson {
	return Lesson{Title: "Capabilities and extensions", Source: "MCP Versioning, Extension Negotiation", Sections: []Section{{
		Heading: "What they are for",
		Text:    onExtensions,
	}, {
		Heading: "Where they are declared",
		Text:    "From 2026-07-28 on, the client declares them in the _meta of every request, and the server in its reply to server/discover. Before that, both did so once, in initialize.",
	}, {
		Heading: "What mcpwalk declares",
		Text:    "Forms and pages, tasks, and the extension for its kind of login, if that has one. Capabilities in your own _meta are sent in place of these.",
	}, {
		Heading: "What goes wrong",
		Text:    "A server asks for sampling (a turn of the host's model) or roots (the host's folders) without looking whether they are declared. It works in one host, and fails in the others.",
	}}}
}

func cachingPrimer() Lesson {
	return Lesson{Title: "Caching", Source: "MCP Caching", Sections: []Section{{
		Heading: "What it is for",
		Text:    "From 2026-07-28 on, each list, each resource and the reply to server/discover says how long it stays fresh, and who may reuse it.",
		Figure:  rows("ttlMs", "whole milliseconds, 0 or more", "cacheScope", "public or private"),
	}, {
		Heading: "What goes wrong",
		Text:    "A result that depends on the user is marked public, so a shared gateway may give it to anybody, without a token. A long ttlMs hides a new tool. A value of the wrong type makes a strict client refuse the result.",
	}}}
}

// besidesTheCall explains a task or a page, if the attempt has met one.
func (s scene) besidesTheCall() (sections []Section) {
	task := s.attempt.Task
	if task != nil {
		figure := rows("taskId", task.ID, "status", string(task.Status), "polls", strconv.Itoa(task.Polls))
		sections = append(sections, Section{"Run as a task", onTasks, figure})
	}
	requests := s.attempt.ServerRequests()
	i := slices.IndexFunc(requests, chain.ServerRequest.IsForURL)
	if i >= 0 {
		figure := rows("site", parse.URL(requests[i].URL()).Host, "message", requests[i].Message())
		sections = append(sections, Section{"A visit to a page", onVisits, figure})
	}
	return sections
}

// capabilities shows the extensions that each side has declared.
func capabilities(session *chain.Session) Section {
	ofServer := chain.Capabilities(session.Capabilities)
	return Section{"Capabilities", onExtensions, rows("client", words(session.Declared.Names()), "server", words(ofServer.Names()))}
}
