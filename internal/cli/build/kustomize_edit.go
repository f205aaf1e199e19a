package build

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"landfall/internal/cli/console"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/kustomize/edit"
	"landfall/internal/render/remote"
	"landfall/internal/source"
)

// A kustomizationChange is one edit, given the command's arguments.
type kustomizationChange func(file *edit.File, args []string) error

func kustomizeEditCommand(c *console.Console) *cobra.Command {
	return console.CommandGroup("edit", "Change the kustomization in the current folder",
		kustomizeFixCommand(c),
		console.CommandGroup("set", "Set a field",
			setFieldCommand("nameprefix", "namePrefix"), setFieldCommand("namesuffix", "nameSuffix"), setFieldCommand("namespace", "namespace"),
			editCommand("image [NAME=]IMAGE[:TAG][@DIGEST]...", "Set images", (*edit.File).SetImages),
			editCommand("replicas NAME=COUNT...", "Set numbers of replicas", (*edit.File).SetReplicas),
			setPairsCommand("label", "commonLabels"), setPairsCommand("annotation", "commonAnnotations"),
			setGeneratorCommand("configmap", "configMapGenerator"), setGeneratorCommand("secret", "secretGenerator"),
			editCommand("buildmetadata OPTION,...", "Set buildMetadata", func(file *edit.File, args []string) error {
				file.Clear("buildMetadata")
				return addBuildMetadata(file, args)
			}),
		),
		console.CommandGroup("add", "Add to a field",
			addPathsCommand("resource", "resources"), addPathsCommand("component", "components"),
			addPathsCommand("transformer", "transformers"), addPathsCommand("generator", "generators"),
			editCommand("base PATH,...", "Add to resources", func(file *edit.File, args []string) error {
				return file.AddPaths("resources", commaSeparated(args...))
			}),
			addPairsCommand("label", "commonLabels"), addPairsCommand("annotation", "commonAnnotations"),
			addGeneratorCommand("configmap", "configMapGenerator"), addGeneratorCommand("secret", "secretGenerator"),
			patchCommand("Add to patches", (*edit.File).AddPatch),
			editCommand("buildmetadata OPTION,...", "Add to buildMetadata", addBuildMetadata),
		),
		console.CommandGroup("remove", "Remove from a field",
			removeItemsCommand("resource", "resources"), removeItemsCommand("transformer", "transformers"),
			removeItemsCommand("buildmetadata", "buildMetadata"),
			removePairsCommand("label", "commonLabels"), removePairsCommand("annotation", "commonAnnotations"),
			removeGeneratorCommand("configmap", "configMapGenerator"), removeGeneratorCommand("secret", "secretGenerator"),
			patchCommand("Remove from patches", (*edit.File).RemovePatch),
		),
	)
}

// kustomizeFixCommand builds before and after, as kustomize does: the move can change the order of patches.
func kustomizeFixCommand(c *console.Console) *cobra.Command {
	return &cobra.Command{Use: "fix", Short: "Move deprecated fields to their successors", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		var options render.Options
		options.Remotes = remote.New(remote.Options{Cache: c.Cache(), Offline: true})
		here := render.Recipe{Kind: render.Kustomization, Path: source.Resolved(".")}
		before, beforeErr := render.New(options).Render(cmd.Context(), here)
		if err := changing(edit.Open, func(file *edit.File, _ []string) error { return file.Fix() })(cmd, nil); err != nil {
			return err
		}
		after, afterErr := render.New(options).Render(cmd.Context(), here)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			fmt.Fprintln(c.Stderr, "warning: the objects before and after could not be compared:", err)
		} else if !slices.EqualFunc(before.Objects, after.Objects, func(a, b manifest.Object) bool { return a.Equal(b.Node) }) {
			fmt.Fprintln(c.Stderr, "warning: the kustomization now builds other objects; check the order of its patches")
		}
		return nil
	}}
}

func editCommand(use, short string, change kustomizationChange) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.MinimumNArgs(1), RunE: changing(edit.Open, change)}
}

func changing(open func() (*edit.File, error), change kustomizationChange) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		file, err := open()
		if err != nil {
			return err
		}
		if err := change(file, args); err != nil {
			return err
		}
		return file.Save()
	}
}

func commaSeparated(args ...string) []string {
	return strings.FieldsFunc(strings.Join(args, ","), func(c rune) bool { return c == ',' })
}

func setFieldCommand(name, field string) *cobra.Command {
	cmd := editCommand(name+" VALUE", "Set "+field, func(file *edit.File, args []string) error {
		file.Set(field, args[0])
		return nil
	})
	cmd.Args = cobra.ExactArgs(1)
	return cmd
}

func addBuildMetadata(file *edit.File, args []string) error {
	options := commaSeparated(args...)
	for _, option := range options {
		if option != "originAnnotations" && option != "transformerAnnotations" && option != "managedByLabel" {
			return errors.New("buildMetadata takes originAnnotations, transformerAnnotations and managedByLabel, not " + option)
		}
	}
	file.Add("buildMetadata", options)
	return nil
}

func addPathsCommand(name, field string) *cobra.Command {
	var asGiven bool
	cmd := editCommand(name+" PATH...", "Add to "+field, func(file *edit.File, args []string) error {
		if asGiven {
			file.Add(field, args)
			return nil
		}
		return file.AddPaths(field, args)
	})
	cmd.Flags().BoolVar(&asGiven, "no-verify", false, "add the paths as they are, even if they do not exist")
	return cmd
}

func removeItemsCommand(name, field string) *cobra.Command {
	return editCommand(name+" PATTERN...", "Remove from "+field, func(file *edit.File, args []string) error {
		return file.Remove(field, commaSeparated(args...))
	})
}

func setPairsCommand(name, field string) *cobra.Command {
	return editCommand(name+" KEY:VALUE...", "Set "+field, func(file *edit.File, args []string) error {
		return file.AddPairs(field, args, true)
	})
}

func addPairsCommand(name, field string) *cobra.Command {
	var force, withoutSelector, includeTemplates bool
	cmd := editCommand(name+" KEY:VALUE...", "Add to "+field, func(file *edit.File, args []string) error {
		switch {
		case withoutSelector:
			return file.AddLabels(args, includeTemplates, force)
		case includeTemplates:
			return errors.New("--include-templates needs --without-selector")
		}
		return file.AddPairs(field, args, force)
	})
	cmd.Flags().BoolVarP(&force, "force", "f", false, "replace a key that is there")
	if name == "label" {
		cmd.Flags().BoolVar(&withoutSelector, "without-selector", false, "add to labels, which leaves selectors alone")
		cmd.Flags().BoolVar(&includeTemplates, "include-templates", false, "with --without-selector, label pod templates too")
	}
	return cmd
}

func removePairsCommand(name, field string) *cobra.Command {
	var mayBeAbsent bool
	cmd := editCommand(name+" KEY,...", "Remove from "+field, func(file *edit.File, args []string) error {
		return file.RemovePairs(field, commaSeparated(args...), mayBeAbsent)
	})
	cmd.Flags().BoolVarP(&mayBeAbsent, "ignore-non-existence", "i", false, "allow a key that is not there")
	return cmd
}

func patchCommand(short string, change func(*edit.File, edit.Patch) error) *cobra.Command {
	var patch edit.Patch
	cmd := editCommand("patch", short, func(file *edit.File, _ []string) error { return change(file, patch) })
	cmd.Args = cobra.NoArgs
	cmd.Flags().StringVar(&patch.Path, "path", "", "the patch's file")
	cmd.Flags().StringVar(&patch.Text, "patch", "", "the patch itself")
	target := &patch.Target
	for name, value := range map[string]*string{
		"group": &target.Group, "version": &target.Version, "kind": &target.Kind, "name": &target.Name, "namespace": &target.Namespace,
		"label-selector": &target.LabelSelector, "annotation-selector": &target.AnnotationSelector,
	} {
		cmd.Flags().StringVar(value, name, "", "the target's "+name)
	}
	return cmd
}

func generatorCommand(name, short string, generator *edit.Generator, change func(*edit.File, edit.Generator) error) *cobra.Command {
	cmd := editCommand(name+" NAME", short+generator.Field, func(file *edit.File, args []string) error {
		for _, generator.Name = range commaSeparated(args...) {
			if err := change(file, *generator); err != nil {
				return err
			}
		}
		return nil
	})
	cmd.Args = cobra.ExactArgs(1)
	cmd.Flags().StringVar(&generator.Namespace, "namespace", "", "the entry's namespace")
	return cmd
}

func addGeneratorCommand(name, field string) *cobra.Command {
	generator := &edit.Generator{Field: field}
	cmd := generatorCommand(name, "Add to ", generator, (*edit.File).AddGenerator)
	flags := cmd.Flags()
	flags.StringArrayVar(&generator.Literals, "from-literal", nil, "a `KEY=VALUE` to hold")
	flags.StringSliceVar(&generator.Files, "from-file", nil, "a `[KEY=]PATH` to hold")
	flags.StringVar(&generator.EnvFile, "from-env-file", "", "a `file` of KEY=VALUE lines to hold")
	flags.BoolVar(&generator.NoHash, "disableNameSuffixHash", false, "add no hash to the name")
	if name == "secret" {
		flags.StringVar(&generator.Type, "type", "Opaque", "the Secret's type")
	} else {
		flags.StringVar(&generator.Behavior, "behavior", "", "create, merge or replace")
	}
	return cmd
}

func setGeneratorCommand(name, field string) *cobra.Command {
	generator := &edit.Generator{Field: field}
	cmd := generatorCommand(name, "Change an entry of ", generator, (*edit.File).SetGenerator)
	cmd.Flags().StringArrayVar(&generator.Literals, "from-literal", nil, "a new `KEY=VALUE` for a literal")
	cmd.Flags().StringVar(&generator.NewNamespace, "new-namespace", "", "the namespace to move it to")
	return cmd
}

func removeGeneratorCommand(name, field string) *cobra.Command {
	return generatorCommand(name, "Remove from ", &edit.Generator{Field: field}, (*edit.File).RemoveGenerator)
}

func kustomizeCreateCommand() *cobra.Command {
	var resources, namespace, prefix, suffix, labels, annotations string
	var detect, recursive bool
	cmd := &cobra.Command{
		Use: "create", Aliases: []string{"init"}, Short: "Start a kustomization in the current folder", Args: cobra.NoArgs,
		RunE: changing(edit.Create, func(file *edit.File, _ []string) error {
			file.Set("namespace", namespace)
			file.Set("namePrefix", prefix)
			file.Set("nameSuffix", suffix)
			err := cmp.Or(file.AddPaths("resources", commaSeparated(resources)),
				file.AddPairs("commonLabels", commaSeparated(labels), true), file.AddPairs("commonAnnotations", commaSeparated(annotations), true))
			if err == nil && detect {
				err = file.AddDetected(recursive)
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&resources, "resources", "", "paths, separated by commas")
	flags.StringVar(&namespace, "namespace", "", "the value of namespace")
	flags.StringVar(&prefix, "nameprefix", "", "the value of namePrefix")
	flags.StringVar(&suffix, "namesuffix", "", "the value of nameSuffix")
	flags.StringVar(&labels, "labels", "", "commonLabels, as `KEY:VALUE,...`")
	flags.StringVar(&annotations, "annotations", "", "commonAnnotations, as `KEY:VALUE,...`")
	flags.BoolVar(&detect, "autodetect", false, "add the manifests of this folder")
	flags.BoolVar(&recursive, "recursive", false, "with --autodetect, those of the folders below too")
	return cmd
}
