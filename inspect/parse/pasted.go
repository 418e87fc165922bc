package parse

import (
	"fmt"
	"strings"
)

// PasteFault names what a text that does not parse has brought along from a web page or a chat, or returns "".
func PasteFault(text, format string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return "take away the Markdown fence around it"
	}
	before, _, found := strings.Cut(text, "\u00a0")
	if !found {
		return ""
	}
	return fmt.Sprintf("line %d has a no-break space, which %s does not take for a space", 1+strings.Count(before, "\n"), format)
}
