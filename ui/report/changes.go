package report

import (
	"cmp"
	"io"

	"mcpwalk/inspect/compare"
	"mcpwalk/ui/text"
)

func Changes(out io.Writer, changes []compare.Change, width int) error {
	if len(changes) == 0 {
		return writeSections(out, []string{text.Theme.Good.Render("✓") + " No change, apart from what always changes."})
	}
	return writeSections(out, ChangeLines(changes, max(width, minWidth)), []string{text.Count(len(changes), "change") + "."})
}

// ChangeLines lays out changes under their step and request. One that recurs is shown once, with a count.
func ChangeLines(changes []compare.Change, width int) (lines []string) {
	anywhere := func(c compare.Change) compare.Change {
		if c.Request != "" && c.What != "status" {
			c.Step, c.Request = "", ""
		}
		return c
	}
	repeats := map[compare.Change]int{}
	for _, c := range changes {
		repeats[anywhere(c)]++
	}
	place := ""
	for _, c := range changes {
		count, what := repeats[anywhere(c)], c.What
		delete(repeats, anywhere(c))
		if count == 0 {
			continue
		}
		if count > 1 {
			what += " (" + text.Count(count, "time") + ")"
		}
		if here := cmp.Or(dotted(c.Step.Title(), c.Request), "Walk"); here != place {
			place = here
			lines = append(lines, text.Theme.Title.Render(text.Clip(here, width)))
		}
		lines = append(lines, changeLines(what, c.Before, c.After, width)...)
	}
	return lines
}

func changeLines(what, before, after string, width int) []string {
	what = "  " + text.Clip(what, width-2)
	old, now := text.Clip(cmp.Or(before, "absent"), width), text.Clip(cmp.Or(after, "absent"), width)
	if line := what + "  " + text.Theme.Bad.Render(old) + " → " + text.Theme.Good.Render(now); text.Width(line) <= width {
		return []string{line}
	}
	lines := []string{what}
	if before != "" {
		lines = append(lines, styled(text.Theme.Bad, hang("    - ", paragraph(before, width-6)))...)
	}
	if after != "" {
		lines = append(lines, styled(text.Theme.Good, hang("    + ", paragraph(after, width-6)))...)
	}
	return lines
}
