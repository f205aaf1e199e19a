// Package testenv gives tests what lies outside the repository. Where that is
// missing a test is skipped with the reason; in CI, which provides it all, it fails.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Missing skips the test, or fails it under .ci/run.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("LANDFALL_CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Repository returns a path in this repository.
func Repository(path ...string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(self), "..", ".."}, path...)...)
}

// Shared returns a path in ../shared: the corpus, the recorded answers and the lab.
func Shared(t testing.TB, path ...string) string {
	t.Helper()
	full := Repository(append([]string{"..", "shared"}, path...)...)
	if _, err := os.Stat(full); err != nil {
		Missing(t, "needs ../shared: %v", err)
	}
	return full
}

// Corpus unpacks a repository of the corpus and returns its folder.
func Corpus(t testing.TB, name string) string {
	t.Helper()
	dir := t.TempDir()
	unpack := exec.CommandContext(t.Context(), Tool(t, "tar"), "-xzf", Shared(t, "corpus", name+".tar.gz"), "-C", dir)
	if out, err := unpack.CombinedOutput(); err != nil {
		t.Fatalf("unpacking %s: %v\n%s", name, err, out)
	}
	return filepath.Join(dir, name)
}

// Tool returns the path of a program on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs %s on PATH", name)
	}
	return path
}

// Root requires root on Linux.
func Root(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		Missing(t, "needs root on Linux")
	}
}

// LabImages returns the OCI layout that the lab's `images build` writes.
func LabImages(t testing.TB) string {
	t.Helper()
	home, _ := os.UserHomeDir()
	layout := filepath.Join(cmp.Or(os.Getenv("LAB_DIR"), filepath.Join(home, ".cache", "landfall-lab")), "oci")
	if _, err := os.Stat(filepath.Join(layout, "index.json")); err != nil {
		Missing(t, "needs the lab's images: %v", err)
	}
	return layout
}

// Lab returns the kubeconfig of the lab, if the test runs inside `lab run` of
// that Kubernetes version. CI runs the tests named TestLab... inside each lab.
func Lab(t testing.TB, version string) string {
	t.Helper()
	dir := os.Getenv("LAB_INSIDE")
	if dir == "" {
		t.Skipf("needs to run inside the lab with Kubernetes %s", version)
	}
	kubelet, err := os.Readlink(filepath.Join(dir, "cluster", "bin", "kubelet"))
	if err != nil {
		t.Fatalf("cannot tell the lab's version: %v", err)
	}
	if running := filepath.Base(filepath.Dir(filepath.Dir(kubelet))); running != version {
		t.Skipf("needs the lab with Kubernetes %s, not %s", version, running)
	}
	return os.Getenv("KUBECONFIG")
}

// Full skips a slow test except under .ci/full.
func Full(t testing.TB) {
	t.Helper()
	if os.Getenv("LANDFALL_CI") != "full" {
		t.Skip("slow: runs with LANDFALL_CI=full")
	}
}
