package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/secret/kms"
	"landfall/internal/secret/sops"
	"landfall/internal/secret/upkeep"
)

// upkeepFlags are the flags of every secret command.
type upkeepFlags struct {
	keyFlags
	rulesFile string
}

func (a *app) secretCommand() *cobra.Command {
	var flags upkeepFlags
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Encrypt, decrypt, edit, rekey and audit SOPS and raw KMS files",
		Example: `  landfall secret edit overlays/prod/db.sops.yaml
  landfall secret audit`,
		Long: `Work on encrypted files. SOPS files follow the nearest .sops.yaml, and raw KMS
files their mapping in .landfall.yaml. Each file is replaced in one step.

Exit status: 0 done, 1 failed or problems found, 2 wrong usage.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	flags.register(cmd.PersistentFlags())
	cmd.PersistentFlags().StringVar(&flags.rulesFile, "config", "", "the `file` of creation rules, in place of $SOPS_CONFIG or the nearest "+sops.RulesName)
	cmd.AddCommand(a.encryptCommand(&flags), a.decryptCommand(&flags), a.editCommand(&flags), a.rekeyCommand(&flags), a.auditCommand(&flags))
	return cmd
}

// keeper returns a Keeper for the paths, and the paths made absolute.
func (f *upkeepFlags) keeper(a *app, paths ...string) (*upkeep.Keeper, []string, error) {
	// Links in folders are resolved, as they are for mappings. A file's own name picks its rule.
	var absolute []string
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			absolute = append(absolute, resolved(path))
		} else {
			absolute = append(absolute, filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path)))
		}
	}
	mappings, err := f.readMappings()
	keeper := &upkeep.Keeper{Keys: kms.New(f.options(a)), Mappings: mappings, Redactor: a.secrets.redactor, WorkingDir: workingDir(), Notices: a.printNotices}
	if rules := cmp.Or(f.rulesFile, os.Getenv("SOPS_CONFIG")); rules != "" {
		keeper.RulesFile = resolved(rules)
	}
	return keeper, absolute, err
}

// failed gives an error the status of a command that could not do its job.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return exitError{exitFailed, err}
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
			var plaintext []byte
			var source *manifest.Source
			if args[0] != render.StdinPath {
				plaintext, err = keeper.Decrypt(cmd.Context(), paths[0])
			} else if source, err = manifest.Read("<stdin>", a.stdin); err == nil {
				plaintext, err = keeper.DecryptSource(cmd.Context(), source)
			}
			if err == nil {
				_, err = a.stdout.Write(plaintext)
			}
			return failed(err)
		},
	}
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
			case slices.Contains(args, render.StdinPath) && (output == "" || output == render.StdinPath):
				return errors.New("standard input needs -o FILE, whose name picks the rule and the format")
			}
			return a.encryptFiles(cmd, flags, args, output, sops.Format(format))
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file`, or - for standard output, and leave FILE alone")
	cmd.Flags().StringVar(&format, "format", "", "yaml, json, dotenv, ini or binary (default: by the file's ending)")
	return cmd
}

// encryptFiles writes nothing unless every file could be encrypted.
func (a *app) encryptFiles(cmd *cobra.Command, flags *upkeepFlags, args []string, output string, format sops.Format) error {
	targets := args
	if output != "" && output != render.StdinPath {
		targets = []string{output}
	}
	keeper, paths, err := flags.keeper(a, slices.Concat(targets, args)...)
	if err != nil {
		return err
	}
	writes := make([]upkeep.Write, len(args))
	for i, arg := range args {
		var plain *manifest.Source
		if arg == render.StdinPath {
			plain, err = manifest.Read("<stdin>", a.stdin)
		} else {
			plain, err = manifest.ReadFile(paths[len(args)+i])
		}
		if err == nil {
			writes[i], err = keeper.Encrypt(cmd.Context(), plain, paths[i], format)
		}
		if err != nil {
			return failed(err)
		}
	}
	if output == render.StdinPath {
		_, err := a.stdout.Write(writes[0].Data)
		return failed(err)
	}
	for i, write := range writes {
		if err := write.Commit(); err != nil {
			return failed(err)
		}
		fmt.Fprintln(a.stderr, "encrypted", shownPath(write.Path))
		if args[i] != render.StdinPath && write.Path != paths[len(args)+i] {
			fmt.Fprintf(a.stderr, "notice: %s is still plain; remove it before you commit\n", args[i])
		}
	}
	return nil
}
