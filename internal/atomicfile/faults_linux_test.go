package atomicfile

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAWriteThatRunsOutOfSpaceChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.yaml")
	if err := Write(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit) }()

	err := Write(path, make([]byte, 2<<20))
	now, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if err == nil || !strings.Contains(err.Error(), "a.yaml: file too large") || string(now) != "old" || len(entries) != 1 {
		t.Errorf("after %v the file has %d bytes, and the folder %v", err, len(now), entries)
	}
}

func TestAKilledWriterLeavesAWholeFile(t *testing.T) {
	const size, variable = 1 << 20, "ATOMICFILE_TEST_WRITE_FOREVER"
	for letter := byte(0); os.Getenv(variable) != ""; letter++ {
		if err := Write(os.Getenv(variable), bytes.Repeat([]byte{letter}, size)); err != nil {
			t.Fatal(err)
		}
	}
	for round := range 10 {
		path := filepath.Join(t.TempDir(), "a.yaml")
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		writer.Env = append(os.Environ(), variable+"="+path)
		if err := writer.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if _, err := os.Stat(path); err == nil {
				break
			}
		}
		time.Sleep(time.Duration(round) * 300 * time.Microsecond)
		_ = writer.Process.Kill()
		_ = writer.Wait()
		if now, _ := os.ReadFile(path); len(now) != size || bytes.Count(now, now[:1]) != size {
			t.Fatalf("the file has %d bytes, or mixes two writes", len(now))
		}
	}
}
