package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"landfall/internal/cli"
	"landfall/internal/testenv"
)

// pages returns the text of each page of the manual, by its path in the repository.
func pages(t *testing.T) map[string]string {
	t.Helper()
	texts, top := map[string]string{}, os.DirFS(testenv.Repository())
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/README.md", "examples/*/*/README.md"} {
		paths, _ := fs.Glob(top, pattern)
		for _, path := range paths {
			text, err := fs.ReadFile(top, path)
			if err != nil {
				t.Fatal(err)
			}
			texts[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
	}
	if texts["README.md"] == "" {
		t.Fatal("found no README")
	}
	return texts
}

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan  = regexp.MustCompile("`[^`\n]+`")
	link      = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	// call finds landfall where a command starts, and its words up to the next one.
	call = regexp.MustCompile(`(?m)(?:^\s*|[$|] |=\S+ |go run \./cmd/|localkms |` + "`" + `)landfall ([^|#;)` + "`" + `\n]*)`)
)

func TestLinksResolve(t *testing.T) {
	texts := pages(t)
	for path, text := range texts {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := path
			if file != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(path), file))
			}
			if _, err := os.Stat(testenv.Repository(target)); err != nil {
				t.Errorf("%s: %s does not exist", path, match[1])
			} else if anchor != "" && !slices.Contains(anchors(texts[target]), anchor) {
				t.Errorf("%s: no heading is %s", path, match[1])
			}
		}
	}
}

// anchors names a page's headings as GitHub does.
func anchors(text string) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		name := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	texts := pages(t)
	for path := range texts {
		if strings.HasPrefix(path, "docs/") && !strings.Contains(texts["README.md"], "("+path+")") {
			t.Errorf("the README has no link to %s", path)
		}
	}
}

// allCommands returns a command and those under it that help lists.
func allCommands(cmd *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			commands = append(commands, allCommands(sub)...)
		}
	}
	return commands
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range allCommands(cli.Commands()) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("the help of %s has no example of it", cmd.CommandPath())
		}
	}
}

func TestShownCommandsAndFlagsExist(t *testing.T) {
	root := cli.Commands()
	root.InitDefaultCompletionCmd()
	code := map[string]string{}
	for path, text := range pages(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			code[path] += block[2]
		}
		code[path] += strings.Join(codeSpan.FindAllString(codeBlock.ReplaceAllString(text, ""), -1), "\n")
	}
	for _, cmd := range allCommands(cli.Commands()) {
		code[cmd.CommandPath()+" --help"] = cmd.Example
	}
	for place, text := range code {
		for _, match := range call.FindAllStringSubmatch(text, -1) {
			if word := unknownWord(root, strings.Fields(match[1])); word != "" {
				t.Errorf("%s: landfall %s: there is no %s", place, match[1], word)
			}
		}
	}
}

// unknownWord returns the first word that is no command or flag but should be one.
func unknownWord(root *cobra.Command, words []string) string {
	cmd, rest, _ := root.Find(words)
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	for _, word := range rest {
		name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		switch {
		case strings.HasPrefix(word, "--"):
			if cmd.Flag(name) == nil {
				return word
			}
		case len(word) == 2 && word[0] == '-':
			if cmd.Flags().ShorthandLookup(name) == nil {
				return word
			}
		case word == rest[0] && cmd.HasSubCommands() && word != strings.ToUpper(word): // capitals are a placeholder
			return word
		}
	}
	return ""
}
