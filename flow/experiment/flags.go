package experiment

import (
	"cmp"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// flagsFor lists the flags that make the changes, or nil if some change has none.
func flagsFor(changes Variation) (flags []string) {
	for _, change := range changes {
		flag := flagFor(change)
		if flag == nil {
			return nil
		}
		flags = append(flags, flag...)
	}
	return flags
}

func flagFor(c trace.Change) []string {
	isParameter := c.Kind == trace.ChangeParameter
	switch {
	case c.Kind == trace.ChangeRedirectURI && parse.Loopback(parse.URL(c.To).Hostname()):
		return []string{"--redirect-uri", c.To}
	case c.Kind == trace.ChangeProtocol:
		return []string{"--protocol", c.To}
	case c.Kind == trace.ChangeHeader && c.In == trace.ForMCP && (c.From == "" || c.Name == "User-Agent"):
		return []string{"-H", c.Name + ": " + c.To}
	case c.Kind == trace.ChangeAuthMethod, isParameter && c.Name == "token_endpoint_auth_method" && c.To != "":
		return []string{"--client-auth", c.To}
	case !isParameter || c.In != trace.ForBrowser:
		return nil
	case c.Name == "resource":
		return []string{"--resource", cmp.Or(c.To, "none")}
	case c.Name == "scope":
		return []string{"--scope", c.To}
	}
	return []string{"--param", c.Name + "=" + c.To}
}
