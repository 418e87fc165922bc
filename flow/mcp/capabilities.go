package mcp

import (
	"encoding/json"
	"slices"

	"mcpwalk/inspect/chain"
)

// capabilities says what mcpwalk can do in a version of the protocol.
func (c *Client) capabilities(version string) json.RawMessage {
	type offer struct{}
	declared := map[string]map[string]offer{"elicitation": {"form": {}}}
	if version >= chain.LatestLegacy {
		declared["elicitation"]["url"] = offer{}
	}
	extensions := map[string]offer{}
	for _, id := range c.Extensions {
		extensions[id] = offer{}
	}
	if version < chain.Modern {
		delete(extensions, chain.TasksExtension)
	}
	if len(extensions) > 0 {
		declared["extensions"] = extensions
	}
	// In this one version, tasks are part of the protocol itself. mcpwalk asks for them, and runs none for the server.
	if version == chain.LatestLegacy && c.followsTasks() {
		declared["tasks"] = map[string]offer{}
	}
	return encoded(declared)
}

func (c *Client) followsTasks() bool { return slices.Contains(c.Extensions, chain.TasksExtension) }
