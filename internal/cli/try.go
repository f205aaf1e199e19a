package cli

import "github.com/spf13/cobra"

func (a *app) tryCommands() []*cobra.Command { return nil }
