package cli

import "github.com/spf13/cobra"

func (a *app) fixCommands() []*cobra.Command { return nil }
