package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"landfall/internal/atomicfile"
	"landfall/internal/cli/build"
	"landfall/internal/cli/console"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/secret/kms"
	"landfall/internal/secret/sops"
	"landfall/internal/secret/upkeep"
	"landfall/internal/source"
)

// upkeepFlags are the flags of every secret command.
type upkeepFlags struct {
	build.KeyFlags
	rulesFile  string
	allowPlain []string
}

func (f *upkeepFlags) registerAllowPlain(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.allowPlain, "allow-plain", nil, "a `key`, such as metadata.name, that is no secret and may be readable, with all below it (repeatable, or with commas)")
}

func (a *app) secretCommand() *cobra.Command {
	var flags upkeepFlags
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Encrypt, decrypt, edit, reseal, rekey and audit SOPS and raw KMS files",
		Example: `  landfall secret edit overlays/prod/db.sops.yaml
  landfall secret audit`,
		Long: `Work on encrypted files. SOPS files follow the nearest .sops.yaml, and raw KMS
files their mapping in .landfall.yaml. Each file is replaced in one step.

Exit status: 0 done, 1 failed or problems found, 2 wrong usage.`,
	}
	flags.Register(cmd.PersistentFlags())
	cmd.PersistentFlags().StringVar(&flags.rulesFile, "config", "", "the `file` of creation rules, in place of $SOPS_CONFIG or the nearest "+sops.RulesName)
	cmd.AddCommand(a.encryptCommand(&flags), a.decryptCommand(&flags), a.editCommand(&flags), a.resealCommand(&flags), a.rekeyCommand(&flags), a.auditCommand(&flags))
	return cmd
}

// keeper returns a Keeper for the paths, and the paths made absolute.
func (f *upkeepFlags) keeper(a *app, paths ...string) (*upkeep.Keeper, []string, error) {
	removeAbandonedEdits()
	var absolute []string
	for _, path := range paths {
		absolute = append(absolute, keeperPath(path))
	}
	mappings, err := f.Mappings()
	keeper := &upkeep.Keeper{Keys: kms.New(f.Options(a.Console)), Mappings: mappings, Redactor: a.Redactor, WorkingDir: console.WorkingDir(), Notices: a.PrintNotices}
	keeper.Fallback, keeper.AllowPlain = sops.RuleOfEnvironment(os.Getenv), f.allowPlain
	if rules := cmp.Or(f.rulesFile, os.Getenv("SOPS_CONFIG")); rules != "" {
		keeper.RulesFile = source.Resolved(rules)
	}
	return keeper, absolute, err
}

// keeperPath makes a path absolute. Links in folders are resolved, as they are for mappings, but
// not a link to a file: the name by which the user calls it picks its rule.
func keeperPath(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return source.Resolved(path)
	}
	return filepath.Join(source.Resolved(filepath.Dir(path)), filepath.Base(path))
}

func (a *app) decryptCommand(flags *upkeepFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "decrypt FILE",
		Short:   "Print a file's plaintext",
		Example: `  landfall secret decrypt overlays/prod/db.sops.yaml`,
		Long:    "Print the plaintext of a SOPS file, of - for standard input, or of a raw KMS file named by either of its paths.",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			keeper, paths, err := flags.keeper(a, args...)
			if err != nil {
				return err
			}
			plaintext, err := a.decrypt(cmd.Context(), keeper, args[0], paths[0])
			if err == nil {
				_, err = a.Stdout.Write(plaintext)
			}
			return console.Failed(err)
		},
	}
}

func (a *app) decrypt(ctx context.Context, keeper *upkeep.Keeper, arg, path string) ([]byte, error) {
	if !console.IsStream(arg) {
		return keeper.Decrypt(ctx, path) // a raw KMS file may be named by a path that does not exist
	}
	source, err := a.readArgument(arg, path)
	if err != nil {
		return nil, err
	}
	return keeper.DecryptSource(ctx, source)
}

// readArgument reads standard input, a pipe, or the file at the argument's absolute path.
func (a *app) readArgument(arg, path string) (*manifest.Source, error) {
	if console.IsStream(arg) {
		return a.ReadStream(arg, console.StdinName)
	}
	return manifest.ReadFile(path)
}

func (a *app) encryptCommand(flags *upkeepFlags) *cobra.Command {
	var output, format string
	cmd := &cobra.Command{
		Use:   "encrypt FILE...",
		Short: "Encrypt files in place",
		Example: `  landfall secret encrypt overlays/prod/db.sops.yaml
  kubectl create secret generic db --from-literal=user=app --dry-run=client -o yaml |
    landfall secret encrypt - -o overlays/prod/db.sops.yaml`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case !slices.Contains([]sops.Format{"", sops.YAML, sops.JSON, sops.Dotenv, sops.INI, sops.Binary}, sops.Format(format)):
				return fmt.Errorf("--format takes yaml, json, dotenv, ini or binary, not %q", format)
			case output != "" && len(args) > 1:
				return errors.New("-o names one file, so give one FILE")
			case slices.ContainsFunc(args, console.IsStream) && (output == "" || output == render.StdinPath):
				return errors.New("standard input or a pipe needs -o FILE, whose name picks the rule and the format")
			}
			return a.encryptFiles(cmd.Context(), flags, args, output, sops.Format(format))
		},
	}
	flags.registerAllowPlain(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file`, or - for standard output, and leave FILE alone")
	cmd.Flags().StringVar(&format, "format", "", "yaml, json, dotenv, ini or binary (default: by the file's ending)")
	return cmd
}

// encryptFiles writes nothing unless every file could be encrypted.
func (a *app) encryptFiles(ctx context.Context, flags *upkeepFlags, args []string, output string, format sops.Format) error {
	keeper, paths, err := flags.keeper(a, args...)
	if err != nil {
		return err
	}
	files := make([]upkeep.Plain, len(args))
	for i, arg := range args {
		files[i] = upkeep.Plain{Path: paths[i], Format: format}
		if output != "" && output != render.StdinPath {
			files[i].Path = keeperPath(output)
		}
		files[i].Source, err = a.readArgument(arg, paths[i])
		if err != nil {
			return console.Failed(err)
		}
	}
	changes, err := keeper.Encrypt(ctx, files)
	if err != nil {
		return console.Failed(err)
	}
	if output == render.StdinPath {
		_, err := a.Stdout.Write(changes[0].New)
		return console.Failed(err)
	}
	if err := atomicfile.Update(changes...); err != nil {
		return console.Failed(err)
	}
	for i, change := range changes {
		fmt.Fprintln(a.Stderr, "encrypted", shownPath(change.Path))
		if !console.IsStream(args[i]) && change.Path != paths[i] {
			fmt.Fprintf(a.Stderr, "notice: %s is still plain; remove it before you commit\n", shownPath(paths[i]))
		}
	}
	return nil
}
