package report

import (
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// sightings sums up an attempt's side probes and audit requests: for each topic, who got which status.
func sightings(w *chain.Walk, a *chain.Attempt, margin string, width int) (lines []string) {
	seen := map[string][]string{}
	for _, x := range a.Exchanges {
		if topic, name := probed(w, x); topic != "" && x.Done {
			seen[topic] = append(seen[topic], name+" "+Status(x))
		}
	}
	for _, topic := range []string{"metadata", "no token", "probes", "audit"} {
		if results := seen[topic]; results != nil {
			slices.Sort(results) // they ran concurrently
			label := margin + text.Pad(topic, 10)
			lines = append(lines, hang(label, paragraph(dotted(slices.Compact(results)...), width-text.Width(label)))...)
		}
	}
	return styled(text.Theme.Faint, lines)
}

var probeNames = map[trace.Purpose]string{
	trace.ProbeJunkToken: "junk token", trace.ProbeSlash: "slash", trace.ProbeOrigin: "bad origin",
	trace.ProbeAgent: "agents", trace.ProbeAuthorize: "authorization URL", trace.ProbeKeys: "signing keys",
	trace.ProbeClientDocument: "client document",
}

func probed(w *chain.Walk, x *chain.Exchange) (topic, name string) {
	if name := probeNames[x.Purpose]; name != "" {
		return "probes", name
	}
	switch x.Purpose {
	case trace.ProbeResource:
		standard, mistaken := parse.ResourceLocations(w.URL)
		return "metadata", locationName(append(standard, mistaken...), x.URL)
	case trace.ProbeServer, trace.ProbePath:
		return "probes", parse.URL(x.URL).Path
	case trace.ProbeMethod:
		return "no token", x.RPC.Method
	case trace.ProbeToken:
		return "probes", "same token on " + x.RPC.Method
	case trace.ProbeCORS:
		if x.Method == http.MethodOptions && x.URL == w.URL { // the rules speak for the many others
			return "probes", "CORS"
		}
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
