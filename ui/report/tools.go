package report

import (
	"io"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/ui/text"
)

// Tools writes a row a tool: its effect, its declared scopes and whether the token covers them.
// Names and scopes are there to be copied, so only descriptions give way to the width.
func Tools(out io.Writer, w *chain.Walk, width int) error {
	const longest, widestColumn = 200, 40
	listed := w.ListedTools()
	if listed == nil || len(listed.List) == 0 {
		return writeSections(out, []string{"The server lists no tools."})
	}
	rows := [][]string{{"TOOL", "EFFECT", "SCOPES", "ACCESS"}}
	access := map[chain.Coverage]string{}
	for _, tool := range listed.List {
		effect, coverage := text.Effect(tool), tool.CoveredBy(w.Token)
		if access[coverage] == "" {
			access[coverage] = text.Coverage(coverage).Label()
		}
		rows = append(rows, []string{text.Clip(tool.Name, longest), effect.Style.Render(effect.Word), text.Clip(strings.Join(tool.Scopes, " "), longest), access[coverage]})
	}
	lines := aligned(rows, widestColumn)
	for n := range lines {
		description := "DESCRIPTION"
		if n > 0 {
			description, _, _ = strings.Cut(strings.TrimSpace(listed.List[n-1].Description), "\n")
		}
		if room := width - text.Width(lines[n]); room >= len("DESCRIPTION") {
			lines[n] += text.Clip(strings.TrimSpace(description), room)
		}
	}
	lines[0] = text.Theme.Faint.Render(strings.TrimSpace(lines[0]))
	return writeSections(out, lines)
}
