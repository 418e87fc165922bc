package observe

import (
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// hasOtherBusiness reports whether a request to another origin is the client's own affair, although the chain leads to its URL.
// A server can name any URL, such as one of a model's API, and must not get the client's calls to it recorded that way.
func (c *client) hasOtherBusiness(x *chain.Exchange) bool {
	purpose := c.sorter.purpose(x)
	if parse.Origin(x.URL) == parse.Origin(c.sorter.endpoint) || purpose == trace.ForToken || purpose == trace.ForExchange || purpose == trace.ForRegister {
		return false
	}
	return slices.ContainsFunc(credentialHeaders(x), func(header parse.Field) bool { return !c.shown[header] })
}

func credentialHeaders(x *chain.Exchange) parse.Fields {
	return slices.DeleteFunc(slices.Clone(x.Headers), func(header parse.Field) bool {
		return !strings.EqualFold(header.Name, "Authorization") && !soundsSecret(header.Name)
	})
}
