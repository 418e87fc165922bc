package cli

import "github.com/spf13/cobra"

// PLACEHOLDER for traces to replace.
func (a *app) traceCommands() []*cobra.Command { return nil }
