package predict

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"landfall/internal/image"
	"landfall/internal/image/imagetest"
	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
	"landfall/internal/testenv"
)

// utilitiesImage has bash and the utilities that the snippets use, and an empty /work.
func utilitiesImage(t testing.TB) *image.Image {
	files := []imagetest.File{{Name: "work/"}, {Name: "tmp/"}}
	for name := range strings.FieldsSeq(`bash sh echo awk basename cat chmod cp cut dirname env envsubst expr find flock grep head ln ls mkdir mv
		printenv readlink realpath rm sed seq sort stat tail tee touch tr true wc xargs`) {
		files = append(files, imagetest.File{Name: "usr/bin/" + name, Text: imagetest.ELF, Mode: 0o755})
	}
	layout := imagetest.Layout(t, map[string]v1.Image{"localhost/test:1": imagetest.New(t, image.Config{}, files)})
	store, err := image.NewStore(image.Options{Paths: []string{layout}})
	if err != nil {
		t.Fatal(err)
	}
	img, err := store.Get(t.Context(), "localhost/test:1")
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func followSnippet(t testing.TB, img *image.Image, text string) (output string, status dryrun.Status, err error) {
	fs := kernel.NewFS(t.Context(), img)
	container := &dryrun.Container{
		Launch: launch, Act: act, History: &dryrun.History{}, Mounts: []*kernel.Mount{fs.Root()},
		Source: func(file kernel.Info, content kernel.Content) *manifest.Source {
			return manifest.NewSource(file.Path, content.Data)
		},
	}
	p := &dryrun.Process{Container: container, Task: kernel.Task{FS: fs, Dir: "/work", Umask: 0o022}, Env: map[string]string{"PATH": "/usr/bin"}}
	p.Out = p.Pipe()
	err = dryrun.Follow(func() { status = p.Start("bash", "-c", text) })
	return p.Out.String(), status, err
}

func utilitySnippets(t testing.TB) []string {
	text, err := os.ReadFile("testdata/utilities.txt")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestUtilitiesAgreeWithTheRealOnes(t *testing.T) {
	bash, img := testenv.Tool(t, "bash"), utilitiesImage(t)
	testenv.Tool(t, "flock") // a sign of GNU/Linux, whose utilities these are
	for _, text := range utilitySnippets(t) {
		peer := exec.CommandContext(t.Context(), bash, "-c", "umask 022; "+text)
		peer.Env, peer.Dir = []string{"PATH=/usr/bin:/bin"}, t.TempDir()
		want, _ := peer.Output()
		got, status, err := followSnippet(t, img, text)
		if err != nil || got != string(want) || status.Unsure() || status.Code != peer.ProcessState.ExitCode() {
			t.Errorf("%s\ngot  %q, status %d %s, %v\nwant %q, status %d", text, got, status.Code, status.Doubt, err, want, peer.ProcessState.ExitCode())
		}
	}
}

// FuzzUtilities looks for scripts on which a utility's stand-in panics, or does not end.
func FuzzUtilities(f *testing.F) {
	img := utilitiesImage(f)
	for _, text := range utilitySnippets(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, _, _ := followSnippet(t, img, text)
		if second, _, _ := followSnippet(t, img, text); first != second {
			t.Errorf("printed %q, then %q", first, second)
		}
	})
}
