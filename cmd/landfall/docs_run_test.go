package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"landfall/internal/cli"
	"landfall/internal/testenv"
)

// runShown runs a line of the manual, and returns both streams as a terminal would show them.
func runShown(t *testing.T, dir, line string) (output string, status int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "sh"), "-c", strings.ReplaceAll(line, "go run ./cmd/landfall", "landfall"))
	var out bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &out
	cmd.Env = append(os.Environ(), "LANDFALL_CACHE="+t.TempDir(), "COLUMNS=110", "AWS_EC2_METADATA_DISABLED=true",
		"SOPS_AGE_KEY_FILE="+testenv.Repository("examples", "argocd-sops", "throwaway.key"))
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), cmd.ProcessState.ExitCode()
}

// A console block is run at the top of the repository, and must print what it shows. "..." stands for any lines.
func TestTranscriptsAreCurrent(t *testing.T) {
	for path, text := range pages(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			if block[1] != "console" {
				continue
			}
			t.Run(path, func(t *testing.T) {
				t.Parallel()
				for _, exchange := range strings.Split("\n"+block[2], "\n$ ")[1:] {
					line, shown, _ := strings.Cut(strings.TrimSuffix(exchange, "\n")+"\n", "\n")
					pattern := strings.ReplaceAll(regexp.QuoteMeta("\n"+shown), "\n\\.\\.\\.\n", "\n(?s:.*\n)?")
					if output, _ := runShown(t, testenv.Repository(), line); !regexp.MustCompile(`\A` + pattern + `\z`).MatchString("\n" + output) {
						t.Errorf("%s\nprints\n%s\nbut the page shows\n%s", line, output, shown)
					}
				}
			})
		}
	}
}

// needsMore matches a command that takes a cluster, a container runtime, an editor, another tool, or a place outside the folder.
var needsMore = regexp.MustCompile(`landfall (apply|diff|snapshot|try|argocd install|secret edit)|--cluster live|--try|--minimize|kubectl |helm |jq |source |\\$|[A-Z]{4,}\b`)

// Each command of the reference pages and of help runs in a repository that has the files it names.
func TestShownCommandsRun(t *testing.T) {
	var scripts []string
	for path, text := range pages(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			if block[1] == "sh" && strings.HasPrefix(path, "docs/") {
				scripts = append(scripts, block[2])
			}
		}
	}
	for _, cmd := range allCommands(cli.Commands()) {
		scripts = append(scripts, cmd.Example)
	}
	for line := range strings.Lines(strings.ReplaceAll(strings.Join(scripts, "\n"), "|\n", "| ")) {
		line, _, _ = strings.Cut(line, "  #")
		line = strings.TrimSpace(line)
		if !strings.HasPrefix(line, "landfall ") || needsMore.MatchString(line) {
			continue
		}
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			if output, status := runShown(t, readersRepository(t, line), line); status != 0 {
				t.Errorf("exit status %d:\n%s", status, output)
			}
		})
	}
}

// readersRepository unpacks the files that the manual's commands name, and makes those that a command needs besides.
func readersRepository(t *testing.T, line string) string {
	t.Helper()
	dir := t.TempDir()
	archive, err := txtar.ParseFile(filepath.Join("testdata", "manual", "repository.txtar"))
	if err == nil {
		err = txtar.Write(archive, dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	for pattern, preparation := range map[string]string{
		"--since":                             "git init -q && git add . && git -c user.name=a -c user.email=a commit -qm a && git update-ref refs/remotes/origin/main HEAD",
		"secret (decrypt|reseal|rekey|audit)": "landfall secret encrypt overlays/prod/db.sops.yaml",
		"shop.tar":                            "tar -cf shop.tar -C '" + testenv.Repository("examples", "openldap-psp", "images") + "' .",
	} {
		if regexp.MustCompile(pattern).MatchString(line) {
			testenv.Tool(t, strings.Fields(preparation)[0])
			if output, status := runShown(t, dir, preparation); status != 0 {
				t.Fatal(output)
			}
		}
	}
	return dir
}
