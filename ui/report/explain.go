package report

import (
	"cmp"
	"io"
	"slices"

	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/teach"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

func Lesson(out io.Writer, lesson teach.Lesson, width int) error {
	sections := [][]string{styled(text.Theme.Title, paragraph(lesson.Title, width))}
	for _, section := range lesson.Sections {
		var lines []string
		if section.Heading != "" {
			lines = []string{text.Theme.Accent.Render(text.Line(section.Heading))}
		}
		lines = append(lines, text.Wrap(section.Text, width)...)
		for _, row := range section.Figure {
			lines = append(lines, "  "+text.Line(row))
		}
		sections = append(sections, lines)
	}
	if lesson.Source != "" {
		sections = append(sections, styled(text.Theme.Faint, paragraph(lesson.Source, width)))
	}
	return writeSections(out, sections...)
}

func Rule(out io.Writer, rule rules.Rule, width int) error {
	where := "at any step"
	if rule.Step != "" {
		where = "at the " + string(rule.Step) + " step"
	}
	about := dotted(string(rule.Severity), where)
	if rule.Safeguard {
		about = dotted(about, "cannot be ignored")
	}
	return writeSections(out,
		[]string{text.Severity(rule.Severity).Icon() + " " + text.Theme.Title.Render(rule.ID) + "  " + text.Theme.Faint.Render(about)},
		paragraph(rule.Summary, width),
		paragraph(Fix(trace.Finding{Owner: rule.Owner, Fix: rule.Advice()}), width),
		styled(text.Theme.Faint, paragraph(rule.Source, width)),
	)
}

// RuleSteps lists the steps that rules belong to, in the order of a walk. The empty one stands for any.
func RuleSteps() []trace.Step {
	steps := append([]trace.Step{""}, trace.ChainSteps...)
	for _, rule := range rules.All() {
		if !slices.Contains(steps, rule.Step) {
			steps = append(steps, rule.Step)
		}
	}
	return steps
}

// Topics lists each step with its rules.
func Topics(out io.Writer, width int) error {
	const idWidth = 32
	var sections [][]string
	for _, step := range RuleSteps() {
		lines := []string{text.Theme.Title.Render(cmp.Or(string(step), "(any step)"))}
		for _, rule := range rules.All() {
			if rule.Step == step {
				line := "  " + text.Severity(rule.Severity).Icon() + " " + text.Pad(rule.ID, idWidth) + " "
				lines = append(lines, line+text.Theme.Faint.Render(text.Clip(rule.Summary, width-text.Width(line))))
			}
		}
		sections = append(sections, lines)
	}
	lessons := []string{text.Theme.Title.Render("lessons")}
	for _, name := range teach.Primers {
		lessons = append(lessons, "  "+text.Pad(name, idWidth+2)+" "+text.Theme.Faint.Render(teach.Primer(name).Title))
	}
	return writeSections(out, append(sections, lessons, []string{"mcpwalk explain STEP, RULE or LESSON says more. New to this? Start with mcpwalk explain oauth."})...)
}
