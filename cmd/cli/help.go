package cli

import (
	"fmt"
	"strings"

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
	{"assertion", "Workload and enterprise logins"},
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
	const values = "[=true|false]" // pflag writes this after every switch.
	listing := strings.ReplaceAll(strings.Join(sections, "\n"), values, strings.Repeat(" ", len(values)))
	return strings.TrimSpace(listing)
}

// printUsage is cobra's usage text with the flags in groups. It is not a template: text/template can call any method
// by its name, so the linker would have to keep every exported method of every library.
func printUsage(cmd *cobra.Command) error {
	var forms, commands []string
	if cmd.Runnable() {
		forms = append(forms, "  "+cmd.UseLine())
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() || sub.Name() == "help" {
			commands = append(commands, fmt.Sprintf("  %-*s %s", sub.NamePadding(), sub.Name(), sub.Short))
		}
	}
	hint := ""
	if commands != nil {
		forms = append(forms, "  "+cmd.CommandPath()+" [command]")
		hint = fmt.Sprintf("\nUse %q for more information about a command.\n", cmd.CommandPath()+" [command] --help")
	}
	sections := headed("Usage", forms...) + headed("Examples", cmd.Example) + headed("Available Commands", commands...)
	_, err := fmt.Fprint(cmd.OutOrStderr(), sections, groupedFlags(cmd.Flags()), "\n", hint)
	return err
}

// headed is a section of the usage text, or nothing if it has no lines.
func headed(title string, lines ...string) string {
	body := strings.Join(lines, "\n")
	if body == "" {
		return ""
	}
	return title + ":\n" + body + "\n\n"
}
