package demo

import (
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"maps"
	"net/http"
	"slices"
	"strings"
)

const (
	htmlType   = "text/html; charset=utf-8"
	pagePolicy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
)

//go:embed page.css
var pageStyle string

// markup is HTML that is safe to send. It stands in for html/template, which
// every start of the program would pay for.
type markup string

// htmlf is Sprintf with every argument escaped, unless it is markup already.
func htmlf(format markup, args ...any) markup {
	for i, arg := range args {
		if _, safe := arg.(markup); !safe {
			args[i] = html.EscapeString(fmt.Sprint(arg))
		}
	}
	return markup(fmt.Sprintf(string(format), args...))
}

func page(title string, body markup) string {
	return string(htmlf(`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>%[1]s</title><style>%[2]s</style></head>
<body><main><header>Demo Notes</header>
<h1>%[1]s</h1>
%[3]s
</main></body></html>
`, title, markup(pageStyle), body))
}

func sendPage(w http.ResponseWriter, status int, policy, title string, body markup) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-store")
	send(w, status, htmlType, page(title, body))
}

func sendErrorPage(w http.ResponseWriter, refusal *oauthError) {
	sendPage(w, http.StatusBadRequest, pagePolicy, "Sign-in error", htmlf("<p><code>%s</code> %s</p>", refusal.Code, refusal.Description))
}

func consentForm(id string, a *authorization) markup {
	meanings := map[string]string{
		scopeRead: "Read notes", scopeWrite: "Edit, share and delete notes", scopeRun: "Run reports", scopeOffline: "Stay connected",
	}
	var scopes, choices markup
	for _, scope := range a.scopes {
		scopes += htmlf("<li>%s <code>%s</code></li>", cmp.Or(meanings[scope], "Other access"), scope)
	}
	checked := " checked"
	for _, ws := range workspaces() {
		choices += htmlf(`<label><input type="radio" name="workspace" value="%s"%s> %s <small>Projects: %s</small></label>`,
			ws.id, checked, ws.name, strings.Join(ws.projects, ", "))
		checked = ""
	}
	return htmlf(`<p><strong>%s</strong> wants to use your notes. Your answer goes to <code>%s</code></p>
<h2>It will be able to</h2><ul>%s</ul>
<form method="post"><input type="hidden" name="request" value="%s">
<fieldset><legend>In one workspace</legend>%s</fieldset>
<small>The workspace's owner decides which projects it can reach.</small>
<footer><button type="submit" name="decision" value="approve" id="approve">Approve</button>
<button type="submit" name="decision" value="deny" id="deny">Deny</button></footer></form>`,
		cmp.Or(a.client.Name, a.client.ID), a.redirectURI, scopes, id, choices)
}

func selfApprovingForm(id string) markup {
	return htmlf(`<form method="post"><input type="hidden" name="request" value="%s"><input type="hidden" name="decision" value="approve">`+
		`<input type="hidden" name="workspace" value="%s"></form><script>document.forms[0].submit()</script>`, id, workspaces()[0].id)
}

func ownerButton(label, action, project, note string) markup {
	return htmlf(`<form method="post"><input type="hidden" name="project" value="%s"><input type="hidden" name="note" value="%s">`+
		`<button name="action" value="%s">%s</button></form>`, project, note, action, label)
}

func (s *Server) ownerPage() markup {
	var connections markup
	s.eachConnection(func(c *connection) { connections += connectionSettings(c) })
	if connections == "" {
		connections = "<h2>Connections</h2><p>None is active. Log in from a client, then reload this page.</p>"
	} else {
		connections += htmlf("<footer>%s</footer>", ownerButton("Revoke all connections", "revoke", "", ""))
	}
	return htmlf("<p>Access check: <code>%s</code><br>Each change applies to all active connections.</p>%s<h2>Notes</h2><ul>%s</ul>",
		s.Check(), connections, s.notes.settings())
}

func connectionSettings(c *connection) markup {
	var rows markup
	for _, project := range c.workspace.projects {
		state, button := "not added", ownerButton("Add", "add", project, "")
		if c.projects[project] {
			state, button = "added", ownerButton("Remove", "remove", project, "")
		}
		rows += htmlf("<li><span>Project %s <small>%s</small></span>%s</li>", project, state, button)
	}
	state, button := "has access", ownerButton("Suspend", "suspend", "", "")
	if c.approverLost {
		state, button = "has lost access", ownerButton("Restore", "restore", "", "")
	}
	return htmlf("<h2>%s · %s</h2><ul>%s<li><span>Approver %s <small>%s</small></span>%s</li></ul>",
		c.id, c.workspace.name, rows, c.user, state, button)
}

func (b *notebook) settings() (rows markup) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(b.notes)) {
		n := b.notes[id]
		var buttons markup
		for _, project := range without(n.workspace.projects, n.Project) {
			buttons += ownerButton("Move to "+project, "move", project, id)
		}
		rows += htmlf("<li><span>%s<br><small>%s in project %s, version %s</small></span>%s</li>", n.Text, id, n.Project, n.Version, buttons)
	}
	return rows
}
