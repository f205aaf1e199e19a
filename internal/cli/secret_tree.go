package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"landfall/internal/cli/console"
	"landfall/internal/once"
	"landfall/internal/report/page"
	"landfall/internal/secret/upkeep"
)

func (a *app) rekeyCommand(flags *upkeepFlags) *cobra.Command {
	var options upkeep.RekeyOptions
	cmd := &cobra.Command{
		Use:   "rekey [PATH...]",
		Short: "Bring a tree's encrypted files in line with .sops.yaml",
		Example: `  landfall secret rekey --dry-run
  landfall secret rekey --rotate overlays/prod`,
		Long: `Give each SOPS file the keys and settings of its rule. A file that loses a reader
also gets a new data key. Files that are in line are not touched, and need no key.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			keeper, paths, err := flags.keeper(a, console.OrCurrentFolder(args)...)
			if err != nil {
				return err
			}
			files, err := keeper.Rekey(cmd.Context(), paths, options)
			if len(files) == 0 {
				return console.Failed(cmp.Or(err, fmt.Errorf("no encrypted file in %s", strings.Join(console.OrCurrentFolder(args), ", "))))
			}
			return cmp.Or(console.Failed(err), a.printRekeyed(files, options.DryRun))
		},
	}
	flags.registerAllowPlain(cmd)
	cmd.Flags().BoolVar(&options.Rotate, "rotate", false, "give every file a new data key, and encrypt raw KMS files again")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would change; this needs no key")
	return cmd
}

func (a *app) printRekeyed(files []upkeep.Rekeyed, dryRun bool) error {
	var out strings.Builder
	var failures []error
	changed := 0
	for _, file := range files {
		switch {
		case file.Err != nil:
			failures = append(failures, file.Err)
		case len(file.Changes) > 0:
			changed++
			fmt.Fprintf(&out, "%s: %s\n", shownPath(file.Path), page.Inert(strings.Join(file.Changes, "; ")))
		}
	}
	verb := "rekeyed"
	if dryRun {
		verb = "to rekey"
	}
	fmt.Fprintf(&out, "%d %s, %d in line, %d failed\n", changed, verb, len(files)-changed-len(failures), len(failures))
	// A fault in a rule is the same for every file under it.
	for _, failure := range once.DropRepeatsBy(failures, error.Error) {
		a.PrintError(failure)
	}
	if _, err := io.WriteString(a.Stdout, out.String()); err != nil || len(failures) > 0 {
		return console.ExitError{Status: console.ExitFailed, Err: err}
	}
	return nil
}

func (a *app) auditCommand(flags *upkeepFlags) *cobra.Command {
	var format string
	var decrypt bool
	cmd := &cobra.Command{
		Use:     "audit [PATH...]",
		Short:   "Say who can read each file, and what is plain or out of line; needs no key",
		Example: `  landfall secret audit overlays`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "text" && format != "json" {
				return fmt.Errorf("--format takes text or json, not %q", format)
			}
			keeper, paths, err := flags.keeper(a, console.OrCurrentFolder(args)...)
			if err != nil {
				return err
			}
			files, err := keeper.Audit(cmd.Context(), paths, decrypt)
			if err != nil {
				return err
			}
			return a.printAudit(files, format, decrypt)
		},
	}
	flags.registerAllowPlain(cmd)
	cmd.Flags().BoolVar(&decrypt, "decrypt", false, "use your keys, to check each MAC and to find plain copies of encrypted values")
	cmd.Flags().StringVar(&format, "format", "text", "text or json")
	return cmd
}

func (a *app) printAudit(files []upkeep.Audited, format string, decrypted bool) error {
	var out strings.Builder
	troubled := 0
	for i := range files {
		file := &files[i]
		file.Path = shownPath(file.Path)
		if len(file.Problems) > 0 {
			troubled++
		}
		describeAudited(&out, *file)
	}
	if !decrypted && slices.ContainsFunc(files, func(file upkeep.Audited) bool { return file.State == upkeep.StateSOPS }) {
		out.WriteString("not checked without --decrypt: each file's MAC, and plain copies of encrypted values\n")
	}
	var err error
	if format == "json" {
		encoder := json.NewEncoder(a.Stdout)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(map[string]any{"files": append([]upkeep.Audited{}, files...)})
	} else {
		_, err = fmt.Fprintf(a.Stdout, "%sfiles: %d, with problems: %d\n", &out, len(files), troubled)
	}
	if err == nil && troubled > 0 {
		return console.ExitError{Status: console.ExitFailed}
	}
	return err
}

func describeAudited(out *strings.Builder, file upkeep.Audited) {
	fmt.Fprintf(out, "%s (%s)\n", file.Path, file.State)
	if len(file.Readers) > 1 {
		fmt.Fprintf(out, "  needs %d of %d groups\n", file.Threshold, len(file.Readers))
	}
	for g, group := range file.Readers {
		label := "reader"
		if len(file.Readers) > 1 {
			label = "group " + strconv.Itoa(g+1)
		}
		for _, key := range group {
			fmt.Fprintf(out, "  %s: %s\n", label, page.Inert(key))
		}
	}
	for _, problem := range file.Problems {
		fmt.Fprintf(out, "  problem: %s\n", page.Inert(problem))
	}
}

// shownPath returns an absolute path as the user would type it.
func shownPath(path string) string {
	if relative, err := filepath.Rel(console.WorkingDir(), path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	return page.Inert(path)
}
