package tui

import (
	"context"
	"fmt"

	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// tourStop does something real to the demo, and then says what is on the screen.
type tourStop struct {
	title, text string
	page        func(*workspace) // to show, if not the Chain
	term        string           // the field that the text speaks of

	// What it does, in this order.
	demo      *DemoSetup // a new one to start
	tokenOnly bool
	through   trace.Step
	runAll    bool
	asOwner   func(Demo) error
	refresh   bool
	call      Request
}

func (s tourStop) act(ctx context.Context, w Walk) error {
	w.Demo.SetTokenOnly(s.tokenOnly)
	var err error
	if s.through != "" {
		err = w.Walker.StepThrough(ctx, s.through)
	} else if s.runAll {
		err = w.Walker.Run(ctx)
	}
	if err == nil && s.asOwner != nil {
		err = s.asOwner(w.Demo)
	}
	if err == nil && s.refresh {
		err = w.Walker.Do(ctx, trace.StepRefresh)
	}
	if err == nil && s.call.Tool != "" {
		err = w.Walker.Send(ctx, s.call, trace.Edit{})
	}
	return err
}

func (l *lobby) startTour() { l.tourTo(0) }

func (l *lobby) tourTo(at int) {
	switch stops := tourStops(); {
	case at == len(stops):
		l.showFaults(0)
	case stops[at].demo == nil:
		stops[at].arrive(l.current, at)
	default:
		l.launchDemo(*stops[at].demo, func(w *workspace) { stops[at].arrive(w, at) })
	}
}

func (s tourStop) arrive(w *workspace, at int) {
	const driving = "The tour is driving. Esc leaves it."
	title := faint(fmt.Sprintf("Tour %d/%d  ", at+1, len(tourStops()))) + text.Theme.Title.Render(s.title)
	leave := binding{keys: "esc", label: "leave tour", do: func() {
		w.guide, w.notice = unguided, good("You have left the tour. The demo is yours.")
	}}
	showSummary(w)
	if s.page != nil {
		s.page(w)
	}
	ownPage := w.active
	next := binding{keys: "enter", label: "next", do: func() { w.lobby.tourTo(at + 1) }}
	w.guide = func() guidance {
		return guidance{
			refusal:  driving,
			term:     s.term,
			drawer:   append([]string{pane.Rule(title, "", w.width)}, pane.Rows(prose(s.text), min(w.width-1, 120))...),
			fallback: leave,
			keys:     keyTable{when(w.job == nil, next), when(w.active == ownPage, leave), {keys: "o", off: driving}, {keys: "c", off: driving}},
		}
	}
	w.TokenOnly = s.tokenOnly
	w.start(s.title, func(ctx context.Context) error { return s.act(ctx, w.Walk) })
	w.follow()
}

func tourStops() []tourStop {
	readA := toolCall("read_note", `{"id":"note-a1"}`)
	return []tourStop{{
		title: "What OAuth is for", demo: &DemoSetup{Unattended: true}, page: show[*diagramPage],
		text: "Your notes are on a server, and you want an app such as Claude to read them without knowing your password. " +
			"OAuth gives the app a token instead: a pass for one server and certain actions, which expires and can be taken back. Press Enter.",
	}, {
		title: "Four parties", page: show[*diagramPage],
		text: "The client is the app, or host; here, mcpwalk. The browser is where you log in and say yes. The MCP server has the notes, and checks tokens. " +
			"The authorization server knows who you are, and gives out tokens. Page 5 draws every message between them.",
	}, {
		title: "One URL",
		text: "A client is given one URL and must work out the whole login from it. The steps are on the left. " +
			"The right shows what is about to be sent. This server is real and runs on your machine.",
	}, {
		title: "Knock first", through: trace.StepTools,
		text: "The client simply starts talking MCP. This server shows its tools to anyone. Each names its scope: a permission, such as notes:read, " +
			"that a token must carry. At any stop, Tab shows the wire, the timing and why the step exists.",
	}, {
		title: "The 401 is a signpost", through: trace.StepChallenge,
		text: "Calling a tool without a token gets 401. That is no fault: WWW-Authenticate says where the server describes itself " +
			"(resource_metadata) and which scope to ask for. Press → and ↓, and each field explains itself.",
	}, {
		title: "Who guards this server?", through: trace.StepResourceMetadata, term: "authorization_servers",
		text: "The MCP server's metadata names the authorization server by its issuer: the URL that serves as its name. The resource field must be the URL that you gave: " +
			"otherwise one server could collect tokens that are meant for another.",
	}, {
		title: "Where are its endpoints?", through: trace.StepServerMetadata, term: "issuer",
		text: "The client builds a well-known URL from the issuer and reads the endpoints there. The issuer in this document must match " +
			"character for character. A stray trailing slash is a classic break.",
	}, {
		title: "The client introduces itself", through: trace.StepRegister, term: "redirect_uri",
		text: "Client and server have never met, so the client registers and gets a client id on the spot. " +
			"It names its redirect URI: the address to which the browser is to come back.",
	}, {
		title: "Consent, and PKCE", through: trace.StepAuthorize, term: "code_challenge",
		text: "Here a person logs in and consents in the browser; the tour approves by itself. The URL carried code_challenge, the hash " +
			"of a secret that the client keeps. Back comes a one-time code, useless to anyone who lacks that secret. This is PKCE.",
	}, {
		title: "The token", through: trace.StepToken, term: "aud",
		text: "The code and the secret buy an access token. Its aud claim ties it to this one server, and its scope allows reading, not writing. " +
			"The top right counts down to its expiry. Secrets are masked; v reveals them.",
	}, {
		title: "A call that works", runAll: true, call: readA,
		text: "With the token, the call goes through. That was the whole chain.",
	}, {
		title: "The chain at a glance", page: show[*diagramPage],
		text: "These are the messages that have just passed, with their times. ↑ and ↓ pick one, and → opens it.",
	}, {
		title: "Refresh", refresh: true, term: "refresh_token",
		text: "An access token is short-lived, so that a stolen one is soon worthless. The client has just traded its refresh token " +
			"for a new pair, with no browser. If that fails, a connection works for an hour and then asks for a login.",
	}, {
		title: "Why hosts differ", page: show[*hostsPage],
		text: "That was one client. Each host gets its client id in its own way, has its own redirect URI, and is strict about other things. " +
			"So this server works with some and fails with others. Pick one with ↓, and → says why.",
	}, {
		title: "No, and a login will not help", call: toolCall("read_note", `{"id":"note-b1"}`),
		text: "This note is in a project that the connection does not have. The token is fine, so the answer is HTTP 200 with isError. " +
			"A 401 or 403 here would send the person through a login that changes nothing.",
	}, {
		title: "No, but a login will help",
		call:  toolCall("edit_note", `{"id":"note-a1","text":"Edited on the tour","expected_version":1,"idempotency_key":"tour"}`),
		text:  "A write needs a scope that the token lacks. That is HTTP 403 with insufficient_scope, and it names the scope to ask for.",
	}, {
		title: "Step-up", runAll: true,
		text: "The client has logged in again, for the old scope and the new one together, and has repeated the call. The top right shows both.",
	}, {
		title: "Revoked, and checked on every call", asOwner: Demo.Revoke, call: readA,
		text: "The owner has just revoked the connection. The token still looks good, but this server rereads the connection on each call, so access ends at once.",
	}, {
		title: "Revoked, but the token is trusted", tokenOnly: true, call: readA,
		text: "The same revoked connection, on a server that trusts what it knew when it issued the token. It serves the note, " +
			"and will until the countdown ends. Scopes alone do not protect against this.",
	}, {
		title: "A refused redirect", demo: &DemoSetup{Fault: "redirect-downgrade", Unattended: true}, runAll: true,
		text: "Another server, behind a TLS proxy, redirects to plain http. A token would follow in the clear, so the client " +
			"refuses and never contacts the target. mcpwalk names the first cause, whose it is, and the fix.",
	}, {
		title: "An expired MCP session", demo: &DemoSetup{Sessions: true, Unattended: true},
		runAll: true, asOwner: expireSessions, call: readA,
		text: "Before 2026-07-28, a server could keep sessions. This one has just lost ours, so the call gets 404. The token is as good as ever: a session is not a login.",
	}, {
		title: "A new session, the same token", runAll: true,
		text: "The client has initialized once more and repeated the call, with no browser. That ends the tour. Press Enter to diagnose broken servers yourself.",
	}}
}
