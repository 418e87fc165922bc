package hosts

import (
	"fmt"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

// StateDamage is a sentence on how a callback's state came from the one that was sent. It is empty if that is not plain.
func StateDamage(sent, got string) string {
	switch {
	case got == "":
		return "The callback's state is left out."
	case parse.Unescape(got) == sent:
		return "The callback's state is percent-encoded twice, which shows when it holds characters such as +, / or =."
	case got == parse.Unescape(sent):
		return "The callback's state is not percent-encoded, which shows when it holds characters such as % or &."
	case strings.HasPrefix(sent, got):
		return "The callback's state is cut short when it is long."
	}
	return ""
}

// StateMessage is what a host tells its user of a wrong state: in its own words, where they were measured.
func StateMessage(host string) string {
	switch host {
	case "codex":
		return `"Authorization state not found"`
	case "gemini-cli":
		return `"State mismatch - possible CSRF attack"`
	case "go-sdk":
		return `"state mismatch"`
	case "python-sdk":
		return `"State parameter mismatch"`
	}
	return "a state mismatch, or a login that never comes back"
}

// messageFor is what the host tells its user of an oddity, or empty if that is not known.
func (p *Profile) messageFor(oddity Oddity, x *chain.Exchange) string {
	if oddity == TokenNot200 && p.ID == "python-sdk" {
		return fmt.Sprintf(`"Token exchange failed (%d)"`, x.Response.Status)
	}
	return ""
}
