package cli

import "github.com/spf13/cobra"

// PLACEHOLDER for access to replace.
func (a *app) accessCommands(o *options) []*cobra.Command { return nil }

func (a *app) demoScenarioCommand(o *options) *cobra.Command { return &cobra.Command{Use: "scenario"} }
