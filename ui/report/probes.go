package report

import (
	"slices"
	"strings"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// sightings sums up an attempt's side probes and audit requests: for each topic, who got which status.
func sightings(w *trace.Walk, a *trace.Attempt, width int) (lines []string) {
	seen := map[string][]string{}
	for _, x := range a.Exchanges {
		if topic, name := probed(w, x); topic != "" && x.Done {
			seen[topic] = append(seen[topic], name+" "+Status(x))
		}
	}
	for _, topic := range []string{"metadata", "no token", "others", "audit"} {
		if results := seen[topic]; results != nil {
			slices.Sort(results) // they ran concurrently
			lines = append(lines, hang(text.Pad(topic, 10), paragraph(dotted(slices.Compact(results)...), width-10))...)
		}
	}
	return styled(text.Theme.Faint, lines)
}

func probed(w *trace.Walk, x *trace.Exchange) (topic, name string) {
	switch x.Purpose {
	case trace.ProbeResource:
		standard, mistaken := parse.ResourceLocations(w.URL)
		return "metadata", locationName(append(standard, mistaken...), x.URL)
	case trace.ProbeServer, trace.ProbePath:
		return "others", parse.URL(x.URL).Path
	case trace.ProbeMethod:
		return "no token", x.RPC.Method
	case trace.ProbeJunkToken:
		return "others", "junk token"
	case trace.ProbeSlash:
		return "others", "other slash"
	case trace.ProbeCORS:
		return "others", "CORS"
	case trace.ProbeOrigin:
		return "others", "foreign origin"
	case trace.ProbeAgent:
		return "others", "hosts' agents"
	case trace.ProbeAuthorize:
		return "others", "authorization URL"
	case trace.ProbeKeys:
		return "others", "signing keys"
	}
	if name, isAudit := strings.CutPrefix(string(x.Purpose), "audit-"); isAudit && x.Purpose != trace.AuditSetup {
		return "audit", strings.ReplaceAll(name, "-", " ")
	}
	return "", ""
}

func locationName(locations []parse.Location, url string) string {
	for _, location := range locations {
		if location.URL == url {
			return location.Form
		}
	}
	return parse.URL(url).Path
}
