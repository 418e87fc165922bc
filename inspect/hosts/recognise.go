package hosts

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// libraries are the User-Agents that many hosts share.
var libraries = []string{"", "node", "undici", "python-httpx", "Go-http-client"}

// registeredNames has the client_name of each measured host that has one of its own.
var registeredNames = map[string]string{
	"Codex": "codex", "Gemini CLI MCP Client": "gemini-cli", "OpenCode": "opencode", "MCP CLI Proxy": "mcp-remote", "MCP Inspector": "inspector",
}

// Recognise gives the id of the host that a request is plainly from, or nothing. An application on an SDK mostly has a name of its own.
func Recognise(x *chain.Exchange) string {
	name := x.ClientInfo().Get("name").Str
	if strings.Contains(name, "mcp-remote") { // It adds itself to the name of the host that runs it.
		return "mcp-remote"
	}
	if id := registeredNames[gjson.Get(x.Body, "client_name").Str]; id != "" {
		return id
	}
	callbacks := append(parse.Strings(gjson.Get(x.Body, "redirect_uris")), parse.Query(x.URL).Get("redirect_uri"))
	for _, p := range All() {
		hasOwnAgent := !slices.Contains(libraries, product(p.Handshake.Agent))
		hasOwnCallback := slices.ContainsFunc(callbacks, func(uri string) bool {
			return slices.Contains(p.Login.RedirectURIs, uri) && !parse.Loopback(parse.URL(uri).Hostname())
		})
		hasOwnName := name == p.Handshake.ClientName && !strings.HasPrefix(p.ID, "typescript") // That name is their driver's.
		if hasOwnName || hasOwnCallback || hasOwnAgent && product(x.Headers.Get("User-Agent")) == product(p.Handshake.Agent) {
			return p.ID
		}
	}
	return ""
}

func product(agent string) string {
	name, _, _ := strings.Cut(agent, "/")
	return name
}

// Refusal is something in a reply that some hosts are known not to go on from.
type Refusal struct {
	trace.Obstacle
	Hosts []string // their names
}

// Refusals lists what in a reply would stop the recorded host or, if that was not recognised, any measured one.
func Refusals(w *chain.Walk, replied *chain.Exchange) (refusals []Refusal) {
	seen := Observe(w)
	for _, p := range All() {
		if p.ID != w.Host && (w.Host != "" || p.Basis != Measured) {
			continue
		}
		stop := (&Visitor{Profile: p, Seen: seen}).Run().Stop
		if stop == nil || stop.Inherited || stop.Refused || stop.Exchange != replied.ID && stop.Step != replied.Step {
			continue
		}
		i := slices.IndexFunc(refusals, func(r Refusal) bool { return r.Cause == stop.Cause })
		if i < 0 {
			i, refusals = len(refusals), append(refusals, Refusal{Obstacle: *stop})
		}
		refusals[i].Hosts = append(refusals[i].Hosts, p.Name)
	}
	return refusals
}
