package cli

import (
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const groupAnnotation = "group"

// flagGroups names the first flag of each group. The common flags are declared group by group.
var flagGroups = []struct{ first, title string }{
	{"json", "Output"},
	{"config", "Finding the server"},
	{"authorize", "Logging in"},
	{"client-id", "The client's identity"},
	{"protocol", "Requests"},
	{"timeout", "Connection"},
}

// markGroups notes on each of the common flags which group it is in.
func markGroups(common *pflag.FlagSet) {
	title := ""
	common.VisitAll(func(flag *pflag.Flag) {
		for _, group := range flagGroups {
			if group.first == flag.Name {
				title = group.title
			}
		}
		flag.Annotations = map[string][]string{groupAnnotation: {title}}
	})
}

// groupedFlags lists a command's own flags, and then the common ones under their headings.
func groupedFlags(flags *pflag.FlagSet) string {
	titles := []string{"Flags"}
	for _, group := range flagGroups {
		titles = append(titles, group.title)
	}
	isGrouped := flags.Lookup("authorize") != nil // A command that talks to no server has few.
	var sections []string
	for _, title := range titles {
		section := pflag.NewFlagSet(title, pflag.ContinueOnError)
		section.SortFlags = false
		flags.VisitAll(func(flag *pflag.Flag) {
			group := titles[0]
			if marked := flag.Annotations[groupAnnotation]; marked != nil && isGrouped {
				group = marked[0]
			}
			if group == title {
				section.AddFlag(flag)
			}
		})
		if section.HasAvailableFlags() {
			sections = append(sections, title+":\n"+section.FlagUsages())
		}
	}
	return strings.TrimSpace(strings.Join(sections, "\n"))
}

// addTemplateFunc writes to a global of cobra, so it must run only once.
var addTemplateFunc = sync.OnceFunc(func() { cobra.AddTemplateFunc("groupedFlags", groupedFlags) })

// useGroupedHelp changes only the part of cobra's usage text that lists the flags.
func useGroupedHelp(root *cobra.Command) {
	addTemplateFunc()
	const flat = "Flags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}"
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), flat, "{{groupedFlags .Flags}}", 1))
}
