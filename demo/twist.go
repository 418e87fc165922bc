package demo

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A Fault is a named way for the server to misbehave.
type Fault struct{ Name, Summary string }

// Faults lists what breaks a login, its first call or its refresh, in the order of the chain, and then those that take an experiment.
func Faults() []Fault { return describe(faults()) }

// Quirks lists what a login survives, though a checker should warn or some host would fail.
func Quirks() []Fault { return describe(quirks()) }

// A twist is a fault or a quirk: a small change to the healthy deployment.
type twist struct {
	Fault
	apply  func(*deployment)
	layout layout
	eras   []Era // those in which it can be seen; nil for all
}

// A layout is the part of a fault that shapes the URLs, and so outlasts Repair.
type layout struct {
	https, unknownCA bool
	named            bool // localhost, not the address
	bareURL          bool // the MCP URL has no path
	issuerPath       string
}

func def(name, summary string, apply func(*deployment)) twist {
	return twist{Fault: Fault{name, summary}, apply: apply}
}

func (t twist) at(l layout) twist { t.layout = l; return t }

func (t twist) in(eras ...Era) twist { t.eras = eras; return t }

// sinceJune rules out the March era, which has one origin and no resource metadata.
func (t twist) sinceJune() twist { return t.in(Modern, Sessions, SSE) }

func describe(twists []twist) []Fault {
	list := make([]Fault, len(twists))
	for i, t := range twists {
		list[i] = t.Fault
	}
	return list
}

// eraFor keeps the wanted era if it can. Only the default gives way to a twist's own.
func eraFor(wanted Era, fault, quirk twist) (Era, error) {
	if wanted == Modern && fault.eras != nil {
		wanted = fault.eras[0]
	}
	for _, t := range []twist{fault, quirk} {
		if t.eras != nil && !slices.Contains(t.eras, wanted) {
			return "", fmt.Errorf("%s cannot happen in the %s era: it needs %s", t.Name, wanted, either(t.eras))
		}
	}
	return wanted, nil
}

func find(kind, name string, twists []twist) (twist, error) {
	if name == "" {
		return twist{}, nil
	}
	var near []string
	for _, t := range twists {
		if t.Name == name {
			return t, nil
		}
		if resembles(strings.ToLower(name), t.Name) {
			near = append(near, t.Name)
		}
	}
	hint := fmt.Sprintf("`mcpwalk demo %ss` lists them", kind)
	if slices.ContainsFunc(append(Faults(), Quirks()...), func(f Fault) bool { return f.Name == name }) {
		hint = "it is in the other list; swap --fault and --quirk"
	} else if len(near) > 0 {
		hint = "did you mean " + either(near) + "?"
	}
	return twist{}, fmt.Errorf("unknown %s %q: %s", kind, name, hint)
}

// resembles is true for a part of the name, or when most of the letter pairs are shared.
func resembles(typed, name string) bool {
	shared := 0
	for i := range len(typed) - 1 {
		if strings.Contains(name, typed[i:i+2]) {
			shared++
		}
	}
	return strings.Contains(name, typed) || 3*shared >= len(typed)+len(name)-2
}

// A matcher picks the requests that a twist takes over.
type matcher func(*http.Request) bool

func at(paths ...string) matcher {
	return func(r *http.Request) bool { return slices.Contains(paths, r.URL.Path) }
}

func under(prefix string) matcher {
	return func(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, prefix) }
}

func atEndpoint(r *http.Request) bool { return at(mcpPath, mcpPath+"/")(r) }

// A proxy handles matching requests on either port before the server sees them.
type proxy struct {
	matches  matcher
	handle   http.HandlerFunc
	passesOn bool
}

// throughProxies serves a request from the outermost proxy, which was added last, inwards.
func (d *deployment) throughProxies(site http.Handler, w http.ResponseWriter, r *http.Request) {
	for _, p := range slices.Backward(d.proxies) {
		if p.matches(r) {
			p.handle(w, r)
			if !p.passesOn {
				return
			}
		}
	}
	site.ServeHTTP(w, r)
}

func (d *deployment) intercept(matches matcher, answer http.HandlerFunc) {
	d.proxies = append(d.proxies, proxy{matches: matches, handle: answer})
}

// tamper changes a request, or the reply's headers, on the way in.
func (d *deployment) tamper(matches matcher, change http.HandlerFunc) {
	d.proxies = append(d.proxies, proxy{matches: matches, handle: change, passesOn: true})
}

func (d *deployment) divert(matches func(*visit) bool, answer func(*visit)) {
	d.gates = append(d.gates, gate{matches, answer})
}

func intercepting(matches matcher, answer http.HandlerFunc) func(*deployment) {
	return func(d *deployment) { d.intercept(matches, answer) }
}

func diverting(matches func(*visit) bool, answer func(*visit)) func(*deployment) {
	return func(d *deployment) { d.divert(matches, answer) }
}

func dropping(s safeguard) func(*deployment) {
	return func(d *deployment) { d.off |= s }
}

// reply is a fixed answer. Headers are names and values in turn.
func reply(status int, contentType, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		send(w, status, contentType, body)
	}
}

func replyJSON(status int, body string, headers ...string) http.HandlerFunc {
	return reply(status, "application/json", body, headers...)
}

func replyText(status int, body string, headers ...string) http.HandlerFunc {
	return reply(status, "text/plain; charset=utf-8", body, headers...)
}

// replyHTML is the kind of page that a proxy or another application sends.
func replyHTML(status int, title string, body markup, headers ...string) http.HandlerFunc {
	return reply(status, htmlType, string(htmlf("<!DOCTYPE html>\n<html><head><title>%s</title></head>\n<body>%s</body></html>\n", title, body)), headers...)
}

// with answers a visit with a plain handler.
func with(answer http.HandlerFunc) func(*visit) {
	return func(v *visit) { answer(v.w, v.Request) }
}
