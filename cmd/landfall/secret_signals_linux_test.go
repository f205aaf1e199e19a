package main

import (
	"bufio"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"landfall/internal/testenv"
)

// startEdit returns a `secret edit` whose editor has saved a change, and stays open.
func (r *secretRepo) startEdit(dir string) (*exec.Cmd, *bytes.Buffer) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(r.Context(), "landfall", "secret", "edit", "secret.yaml", "--plaintext-dir", dir)
	cmd.Env = append(os.Environ(), "SOPS_EDITOR="+testenv.Tool(r.T, "sh")+` -c 'ulimit -c 0; echo "  more: typed" >> $0; cp $0 $0.swp; echo open; exec sleep 60'`)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = r.dir, &stderr, &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(stdout).ReadString('\n')
	}
	if err != nil {
		r.Fatal(err, &stderr)
	}
	return cmd, &stderr
}

func plantedIn(dir string) (files []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if text, _ := os.ReadFile(path); holdsPlanted(string(text)) {
			files = append(files, path)
		}
		return nil
	})
	return files
}

func TestNoSignalLeavesAnEditInPlaintext(t *testing.T) {
	r := newSecretRepo(t)
	r.encrypt("secret.yaml", secretNamed("s"))
	stored := r.read("secret.yaml")
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGSYS} {
		for _, toGroup := range []bool{true, false} {
			if signal == syscall.SIGINT && !toGroup {
				continue // Ctrl-C is the editor's to answer
			}
			dir := t.TempDir()
			cmd, stderr := r.startEdit(dir)
			target := cmd.Process.Pid
			if toGroup {
				target = -target
			}
			if err := syscall.Kill(target, signal); err != nil {
				t.Fatal(err)
			}
			_ = cmd.Wait()
			kept, _ := filepath.Glob(filepath.Join(dir, "*"))
			if cmd.ProcessState.ExitCode() != 1 || plantedIn(dir) != nil || len(kept) != 1 || r.read("secret.yaml") != stored {
				t.Fatalf("%v leaves %v, and ends with %v: %s", signal, kept, cmd.ProcessState, stderr)
			}
			if text, _, _ := r.run("", "secret", "decrypt", kept[0]); !strings.Contains(text, "more: typed") || !strings.Contains(stderr.String(), kept[0]) {
				t.Errorf("%v loses the edit: %s", signal, stderr)
			}
		}
	}
}

func TestTheNextEditRemovesWhatAKillLeft(t *testing.T) {
	r, dir := newSecretRepo(t), t.TempDir()
	r.encrypt("secret.yaml", secretNamed("s"))
	t.Setenv("SOPS_EDITOR", testenv.Tool(t, "true"))
	next := func() []string {
		if _, stderr, status := r.run("", "secret", "edit", "secret.yaml", "--plaintext-dir", dir); status != 0 {
			t.Error(stderr)
		}
		return plantedIn(dir)
	}
	cmd, _ := r.startEdit(dir)
	if next() == nil {
		t.Error("an edit that is still open was removed")
	}
	if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	if left := next(); left != nil {
		t.Errorf("%v is still there", left)
	}
}
