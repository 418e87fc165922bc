package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// HostMark is a host's result as a symbol and a word. A private address alone gets no red cross.
func HostMark(p hosts.Prediction) text.Mark {
	mark := text.Prediction(p.Outlook())
	mark.Word = string(p.Outlook())
	if p.OncePublic == trace.Works {
		mark.Symbol, mark.Word = "○", "once public"
	}
	return mark
}

// hostCount is the headline's sentence on the hosts. It is empty unless their profiles were run.
func hostCount(w *chain.Walk) string {
	if a := w.Latest(trace.StepHosts); a == nil || a.Visits == nil {
		return ""
	}
	all := hosts.Predict(w)
	return fmt.Sprintf(" Works for %d of %d hosts.", Working(all), len(all))
}

// Working counts the hosts that work, or would once the server is public.
func Working(predictions []hosts.Prediction) (count int) {
	for _, p := range predictions {
		if p.Outlook() == trace.Works {
			count++
		}
	}
	return count
}

// Grouped gives hosts with the same result for the same reason one entry. Those that work come first.
func Grouped(predictions []hosts.Prediction) (groups []hosts.Prediction) {
	for _, p := range predictions {
		isAlike := func(group hosts.Prediction) bool { return group.Outlook() == p.Outlook() && group.Why == p.Why }
		if i := slices.IndexFunc(groups, isAlike); i >= 0 {
			groups[i].Name += ", " + p.Name
		} else {
			groups = append(groups, p)
		}
	}
	order := []string{string(trace.Works), "once public", string(trace.Fails), string(trace.Unknown)}
	slices.SortStableFunc(groups, func(a, b hosts.Prediction) int {
		return slices.Index(order, HostMark(a).Word) - slices.Index(order, HostMark(b).Word)
	})
	return groups
}

func predictions(w *chain.Walk, width int) (lines []string) {
	all := hosts.Predict(w)
	for i, p := range all {
		if p.Outlook() == trace.Works {
			all[i].Why, _, _ = strings.Cut(p.Why, ":")
		}
		if p.Result == trace.Works {
			all[i].Why = ""
		}
	}
	title := text.Theme.Title.Render("Hosts, predicted")
	lines = []string{title + text.Theme.Faint.Render(text.Clip(" (✓ works, ✗ fails, ? unknown)", width-16))}
	groups := Grouped(all)
	for _, group := range groups {
		name, count := group.Name, strings.Count(group.Name, ",")+1
		switch {
		case count == len(all):
			name = "Every host"
		case count > len(all)/2 && group.Result == trace.Works:
			lines[0] = title + text.Theme.Faint.Render(text.Clip(fmt.Sprintf(" (%d work; of the others, ✗ fails, ? unknown)", count), width-16))
			continue
		case count > len(all)/2:
			name = fmt.Sprintf("The %d hosts that are not named here", count)
		}
		sentence := strings.TrimSuffix(name+": "+group.Why, ": ")
		lines = append(lines, hang(HostMark(group).Icon()+" ", paragraph(sentence, width-2))...)
	}
	return lines
}

// Unmet lists the required hosts that are not known to work. One that only a private address keeps out counts as working.
func Unmet(w *chain.Walk, required []string) []hosts.Prediction {
	return slices.DeleteFunc(hosts.Predict(w), func(p hosts.Prediction) bool {
		return !slices.Contains(required, p.Host) || p.Outlook() == trace.Works
	})
}

func hostCases(w *chain.Walk, required []string) (cases []testCase) {
	for _, p := range hosts.Predict(w) {
		if !slices.Contains(required, p.Host) {
			continue
		}
		c := testCase{Name: "host " + p.Host, Detail: p.Why}
		if p.Outlook() != trace.Works {
			c.Failure, c.Detail = string(p.Outlook())+": "+p.Why, cmp.Or(p.Visit.Stop, &trace.Obstacle{}).Fix
		}
		cases = append(cases, c)
	}
	return cases
}

// Profiles writes a line for each host, with what most often sets it apart.
func Profiles(out io.Writer, width int) error {
	rows := [][]string{{"host", "version", "first request", "auth method", "redirect URI"}}
	for _, p := range hosts.All() {
		version := p.Version
		if p.Basis == hosts.Documented {
			version = string(p.Basis)
		}
		rows = append(rows, []string{p.ID, version, p.FirstRequest(), strings.TrimPrefix(p.AuthMethod(), "client_"), p.Login.Callback()})
	}
	var lines []string
	for _, row := range rows {
		line := text.Pad(row[0], 17) + text.Pad(row[1], 11) + text.Pad(row[2], 16) + text.Pad(row[3], 12) + row[4]
		lines = append(lines, text.Clip(line, max(width, minWidth)))
	}
	lines[0] = text.Theme.Faint.Render(lines[0])
	return writeSections(out, lines, []string{"mcpwalk hosts HOST shows all that one sends and refuses."})
}

// Profile writes all that a host sends and refuses.
func Profile(out io.Writer, p *hosts.Profile, width int) error {
	const labelWidth = 16
	width = max(width, minWidth)
	lines := []string{text.Theme.Title.Render(p.Name) + text.Theme.Faint.Render(" "+dotted(p.Version, string(p.Basis)))}
	former := ""
	for _, fact := range p.Facts() {
		label := fact.Name
		if label == former {
			label = ""
		}
		former = fact.Name
		lines = append(lines, hang(text.Theme.Key.Render(text.Pad(label, labelWidth)), paragraph(fact.Value, width-labelWidth))...)
	}
	return writeSections(out, lines)
}
