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
	if p.FailsLater != "" {
		mark = text.Severity(trace.Warning)
		mark.Word = "fails later"
	}
	return mark
}

// TriedHosts reports whether the walk has sent the requests of the hosts' profiles.
func TriedHosts(w *chain.Walk) bool {
	a := w.Latest(trace.StepHosts)
	return a != nil && slices.ContainsFunc(a.Visits, func(v trace.Visit) bool {
		_, err := hosts.Lookup(v.Host)
		return err == nil && v.Tried() != ""
	})
}

// withHosts adds the hosts to the headline of a walk that has tried them and has no verdict.
func withHosts(w *chain.Walk, mark text.Mark, ending string) (text.Mark, string) {
	all := hosts.Predict(w)
	if slices.ContainsFunc(all, isProven) {
		ending += " " + HostCount(all) + "."
		if LoginUntried(w) {
			ending += " Their login was not tried."
		}
		return mark, ending
	}
	failing := countHosts(all, func(p hosts.Prediction) bool { return p.Outlook() == trace.Fails })
	if failing == 0 {
		return mark, ending + " It is not known whether any host works."
	}
	if mark.Symbol == text.Outcome(trace.Passed).Symbol {
		ending = "mcpwalk's own walk found no error."
	}
	return text.Severity(trace.Warning), fmt.Sprintf("It fails for %d of %d hosts, and none is known to work. %s", failing, len(all), ending)
}

// isProven reports whether a host works, or would once the server is public, by the evidence of its own requests.
func isProven(p hosts.Prediction) bool { return p.Holds() && p.Tried != "" }

// HostCount says for how many hosts the server works, of those whose requests were sent.
func HostCount(all []hosts.Prediction) string {
	now := countHosts(all, func(p hosts.Prediction) bool { return isProven(p) && p.OncePublic == "" })
	count := fmt.Sprintf("Works for %d of %d hosts", now, len(all))
	if more := countHosts(all, isProven) - now; more > 0 {
		count += fmt.Sprintf(", %d more once public", more)
	}
	return count
}

func countHosts(all []hosts.Prediction, counts func(hosts.Prediction) bool) (count int) {
	for _, p := range all {
		if counts(p) {
			count++
		}
	}
	return count
}

// LoginUntried reports whether the server asks for a login, and no part of one was sent as any host.
func LoginUntried(w *chain.Walk) bool {
	if w.Challenge == nil && w.Resource == nil {
		return false
	}
	if w.As != "" {
		return w.Latest(trace.StepAuthorize) == nil
	}
	isLogin := func(s trace.Stage) bool { return s.Sent && s.Step == trace.StepRegister }
	a := w.Latest(trace.StepHosts)
	return a == nil || !slices.ContainsFunc(a.Visits, func(v trace.Visit) bool { return slices.ContainsFunc(v.Stages, isLogin) })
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
	order := []string{string(trace.Works), "once public", "fails later", string(trace.Fails), string(trace.Unknown)}
	slices.SortStableFunc(groups, func(a, b hosts.Prediction) int {
		return slices.Index(order, HostMark(a).Word) - slices.Index(order, HostMark(b).Word)
	})
	return groups
}

func predictions(w *chain.Walk, width int) (lines []string) {
	all := hosts.Predict(w)
	for i, p := range all {
		if p.Holds() {
			all[i].Why, _, _ = strings.Cut(p.Why, ":")
		}
		if p.Holds() && p.OncePublic == "" {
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
		case count > len(all)/2 && group.Holds() && group.OncePublic == "":
			lines[0] = title + text.Theme.Faint.Render(text.Clip(fmt.Sprintf(" (%d %s; of the others, ✗ fails, ? unknown)", count, howWell(w)), width-16))
			continue
		case count > len(all)/2:
			name = fmt.Sprintf("The %d hosts that are not named here", count)
		}
		sentence := strings.TrimSuffix(name+": "+group.Why, ": ")
		lines = append(lines, hang(HostMark(group).Icon()+" ", paragraph(sentence, width-2))...)
	}
	return lines
}

// howWell words a good prediction by its evidence.
func howWell(w *chain.Walk) string {
	switch {
	case !TriedHosts(w):
		return "may work, untried"
	case LoginUntried(w):
		return "work up to the login"
	}
	return "work"
}

// Shortfall is a word or two on why a host does not meet --require, or empty if it does. A private address alone is none.
func Shortfall(p hosts.Prediction) string {
	switch {
	case isProven(p):
		return ""
	case p.Holds():
		return "not tried"
	}
	return HostMark(p).Word
}

// Required gives the rows of the hosts with these ids.
func Required(w *chain.Walk, ids []string) []hosts.Prediction {
	return slices.DeleteFunc(hosts.Predict(w), func(p hosts.Prediction) bool { return !slices.Contains(ids, p.Host) })
}

func hostCases(w *chain.Walk, required []string) (cases []testCase) {
	for _, p := range Required(w, required) {
		c := testCase{Name: "host " + p.Host, Detail: p.Why}
		if LoginUntried(w) {
			c.Name += " up to the login"
			c.Detail += "\nThis holds only up to the host's login, which was not tried."
		}
		if shortfall := Shortfall(p); shortfall != "" {
			c.Failure, c.Detail = shortfall+": "+p.Why, cmp.Or(p.Visit.Stop, &trace.Obstacle{}).Fix
		}
		cases = append(cases, c)
	}
	return cases
}

// ProfilesJSON writes what Profiles and Profile do, as one object.
func ProfilesJSON(out io.Writer, profiles []*hosts.Profile) error {
	type entry struct {
		Host         string              `json:"host"`
		Name         string              `json:"name"`
		Version      string              `json:"version"`
		Profile      hosts.Basis         `json:"profile"`
		FirstRequest string              `json:"first_request"`
		AuthMethod   string              `json:"auth_method"`
		RedirectURIs []string            `json:"redirect_uris"`
		Facts        map[string][]string `json:"facts"`
	}
	var entries []entry
	for _, p := range profiles {
		facts := map[string][]string{}
		for _, fact := range p.Facts() {
			facts[fact.Name] = append(facts[fact.Name], fact.Value)
		}
		entries = append(entries, entry{p.ID, p.Name, p.Version, p.Basis, p.FirstRequest(), p.AuthMethod(), p.Login.RedirectURIs, facts})
	}
	return WriteJSON(out, map[string][]entry{"hosts": entries})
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
