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
	var descriptions []string
	for _, tool := range listed.List {
		descriptions = append(descriptions, tool.Description)
		effect, coverage := text.Effect(tool), tool.CoveredBy(w.Token)
		if access[coverage] == "" {
			access[coverage] = text.Coverage(coverage).Label()
		}
		rows = append(rows, []string{text.Clip(tool.Name, longest), effect.Style.Render(effect.Word), text.Clip(strings.Join(tool.Scopes, " "), longest), access[coverage]})
	}
	return writeSections(out, described(aligned(rows, widestColumn), descriptions, width))
}
