package cli

import "github.com/spf13/cobra"

// Commands returns the tree of commands, for describing them. It is not for running them.
func Commands() *cobra.Command {
	return (&app{}).rootCommand("landfall")
}
