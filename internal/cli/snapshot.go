package cli

import "github.com/spf13/cobra"

func (a *app) snapshotCommands() []*cobra.Command { return nil }
