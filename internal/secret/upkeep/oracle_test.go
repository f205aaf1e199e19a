package upkeep

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/getsops/sops/v3/decrypt"

	"landfall/internal/testenv"
)

// sops's library is linked into this package's tests alone: it brings every cloud's SDK.
func TestSOPSLibraryOpensTheExample(t *testing.T) {
	example := testenv.Repository("examples", "argocd-sops")
	t.Setenv("SOPS_AGE_KEY_FILE", filepath.Join(example, "throwaway.key"))
	stored, err := os.ReadFile(filepath.Join(example, "overlays", "prod", "admin.sops.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := decrypt.Data(stored, "yaml"); err != nil {
		t.Error(err)
	}
}
