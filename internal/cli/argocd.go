package cli

import "github.com/spf13/cobra"

func (a *app) argoCommands() []*cobra.Command { return nil }
