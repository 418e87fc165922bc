package observe

import (
	"cmp"
	"fmt"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
)

// recognise takes note of what a request says about who the client is.
func (c *client) recognise(x *chain.Exchange) {
	host, agent := cmp.Or(c.live.host, hostOf(x)), cmp.Or(c.live.agent, x.Headers.Get("User-Agent"))
	if info := clientInfo(x); info.Get("name").Str != "" {
		agent = strings.TrimSpace(info.Get("name").Str + " " + info.Get("version").Str)
	}
	agent = fmt.Sprintf("%.80s", agent)
	if host == c.live.host && agent == c.live.agent {
		return
	}
	c.live.host, c.live.agent = host, agent
	if c.started {
		c.announce()
	}
}

// hostOf is the id of the host that a request is plainly from, if there is one.
func hostOf(x *chain.Exchange) string {
	product, _, _ := strings.Cut(x.Headers.Get("User-Agent"), "/")
	for _, known := range hosts.Agents() {
		if name, _, _ := strings.Cut(known.UserAgent, "/"); name == product {
			return known.Host
		}
	}
	return ""
}
