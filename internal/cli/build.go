package cli

import (
	"github.com/spf13/cobra"

	"landfall/internal/manifest"
	"landfall/internal/render"
)

func (a *app) buildCommand() *cobra.Command {
	var flags renderFlags
	cmd := &cobra.Command{
		Use:   "build [PATH]",
		Short: "Print the rendered objects, as kustomize build does",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = orCurrentFolder(args)
			options, err := flags.options(a, args)
			if err != nil {
				return err
			}
			renderer := render.New(options)
			targets, err := renderer.Find(args...)
			if err != nil {
				return exitError{exitFailed, err}
			}
			result, err := renderer.Render(cmd.Context(), targets[0])
			if err != nil {
				return exitError{exitFailed, err}
			}
			text, err := manifest.EmitYAML(result.Objects)
			if err != nil {
				return exitError{exitFailed, err}
			}
			_, err = a.stdout.Write(text)
			return err
		},
	}
	flags.register(cmd.Flags(), "decrypt")
	return cmd
}
