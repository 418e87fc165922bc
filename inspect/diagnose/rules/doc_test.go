package rules_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/ui/report"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md")

func reference() string {
	var out strings.Builder
	fmt.Fprintf(&out, "# Rules\n\nThe %d rules, by the step where the fault lies. `mcpwalk explain RULE` prints one. ", len(rules.All()))
	out.WriteString("A finding adds the values that were seen,\nand may name another owner or a closer fix. A † marks a rule that `--ignore` refuses.\n\n")
	out.WriteString("This page is generated from the definitions in `inspect`: `go test ./inspect/diagnose/rules -update`.\n")
	cell := strings.NewReplacer("|", `\|`, "<", `\<`, "_", `\_`, "*", `\*`).Replace
	for _, step := range report.RuleSteps() {
		fmt.Fprintf(&out, "\n## %s\n\n| rule | what is wrong | fix | source |\n|---|---|---|---|\n", cmp.Or(step.Title(), "Any step"))
		for _, r := range rules.All() {
			if r.Step == step {
				fmt.Fprintf(&out, "| `%s` %s%s | %s | **%s:** %s | %s |\n", r.ID, r.Severity, map[bool]string{true: " †"}[r.Safeguard],
					cell(r.Summary), cmp.Or(r.Owner, "the server asked"), cell(r.Advice()), r.Source)
			}
		}
	}
	return out.String()
}

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../../docs/rules.md"
	if *update {
		if err := os.WriteFile(path, []byte(reference()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if written, _ := os.ReadFile(path); string(written) != reference() {
		t.Errorf("%s is out of date: run go test ./inspect/diagnose/rules -update", path)
	}
}

func TestKnownFaultsNameRealRules(t *testing.T) {
	page, _ := os.ReadFile("../../../docs/diagnosis.md")
	_, tables, _ := strings.Cut(string(page), "## Known kinds of fault")
	rows := regexp.MustCompile("(?m)^\\| [^|]+ \\| (`[^|]+) \\|").FindAllStringSubmatch(tables, -1)
	if len(rows) == 0 {
		t.Error("the page has no table of faults")
	}
	for _, row := range rows {
		for id := range strings.SplitSeq(row[1], ", ") {
			if _, known := rules.Lookup(strings.Trim(id, "`")); !known {
				t.Errorf("there is no rule %s", id)
			}
		}
	}
}
