package dryrun_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"landfall/internal/predict/dryrun"
	"landfall/internal/testenv"
)

func TestApplyModeAgreesWithChmod(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems have another chmod")
	}
	shell, file := testenv.Tool(t, "sh"), filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, before := range []uint32{0o640, 0o751} {
		for _, text := range []string{"0700", "+x", "+w", "g=u", "go-rwx", "a+rwX", "u=rw,g=,o+r", "g+w-r", "o=g", "ug=rx"} {
			if err := os.Chmod(file, os.FileMode(before)); err != nil {
				t.Fatal(err)
			}
			if out, err := exec.CommandContext(t.Context(), shell, "-c", `umask 022; chmod "$0" "$1"`, text, file).CombinedOutput(); err != nil {
				t.Fatalf("chmod %s: %v: %s", text, err, out)
			}
			info, err := os.Stat(file)
			if err != nil {
				t.Fatal(err)
			}
			if got, valid := dryrun.ApplyMode(text, before, false); !valid || got != uint32(info.Mode().Perm()) {
				t.Errorf("%s on %o: got %o, want %o", text, before, got, info.Mode().Perm())
			}
		}
	}
}

func TestApplyModeRefusesOtherText(t *testing.T) {
	for _, text := range []string{"", "u", "rwx", "888", "u+z", dryrun.Unknown} {
		if _, valid := dryrun.ApplyMode(text, 0, false); valid {
			t.Errorf("%q is taken as a mode", text)
		}
	}
}
