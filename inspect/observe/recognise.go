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
	host, agent := c.live.host, cmp.Or(c.live.agent, x.Headers.Get("User-Agent"))
	if host == "" {
		host = hosts.Recognise(x)
	}
	if info := x.ClientInfo(); info.Get("name").Str != "" {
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
