// Command manual writes landfall's man pages and shell completions, for a release.
//
//	go run ./packaging/manual DIR
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"landfall/internal/cli"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./packaging/manual DIR")
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	root.InitDefaultCompletionCmd()
	if err := errors.Join(writeCompletions(root, filepath.Join(os.Args[1], "completions")), writePages(root, filepath.Join(os.Args[1], "man"))); err != nil {
		log.Fatal(err)
	}
}

func writeCompletions(root *cobra.Command, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	base := filepath.Join(dir, root.Name())
	return errors.Join(
		root.GenBashCompletionFileV2(base+".bash", true),
		root.GenZshCompletionFile(base+".zsh"),
		root.GenFishCompletionFile(base+".fish", true),
		root.GenPowerShellCompletionFileWithDesc(base+".ps1"))
}

// writePages writes the page of a command, and of those below it.
func writePages(cmd *cobra.Command, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var page bytes.Buffer
	compressed := gzip.NewWriter(&page)
	header := &doc.GenManHeader{Section: "1", Source: "landfall", Manual: "landfall manual"}
	if err := errors.Join(doc.GenMan(cmd, header, compressed), compressed.Close()); err != nil {
		return err
	}
	err := os.WriteFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1.gz"), page.Bytes(), 0o644)
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			err = errors.Join(err, writePages(child, dir))
		}
	}
	return err
}
