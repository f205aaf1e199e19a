package cli

import "github.com/spf13/cobra"

func (a *app) deployCommands() []*cobra.Command { return nil }
