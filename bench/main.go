// Command bench times landfall beside its peers, in one run, and prints a Markdown table.
//
//	go run ./bench [-bin FILE] [-runs N] [-every N] [-tree FOLDER]... [SUITE...]
//
// It needs the peers on PATH and ../shared; .ci/install provides them.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

var suites = map[string]func(*session) error{
	"admission":  admissionSuite,
	"apply":      applySuite,
	"build":      buildSuite,
	"build-all":  buildAllSuite,
	"charts":     chartsSuite,
	"check":      checkSuite,
	"copies":     copiesSuite,
	"cores":      coresSuite,
	"fleet":      fleetSuite,
	"images":     imagesSuite,
	"kyverno":    kyvernoSuite,
	"lean":       leanSuite,
	"review":     reviewSuite,
	"secrets":    secretsSuite,
	"slow-roots": slowRootsSuite,
	"start":      startSuite,
	"tenfold":    tenfoldSuite,
	"try":        trySuite,
	"try-lab":    tryLabSuite,
}

func main() {
	log.SetFlags(0)
	if err := runSuites(); err != nil {
		log.Fatal(err)
	}
}

func runSuites() error {
	bin := flag.String("bin", "", "the landfall binary (default: build it); a landfall-kustomize beside it is used too")
	runs := flag.Int("runs", 5, "runs of each command; the median counts")
	every := flag.Int("every", 1, "in lean, take only each `n`th target of the corpus")
	var trees []string
	flag.Func("tree", "a repository to time beside the corpus's, in build-all, check, cores and slow-roots (repeatable)", func(dir string) error {
		dir, err := filepath.Abs(dir)
		trees = append(trees, dir)
		return err
	})
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	scratch, err := os.MkdirTemp("", "landfall-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	s := &session{ctx: ctx, scratch: scratch, runs: *runs, every: max(*every, 1), trees: trees, landfall: filepath.Join(scratch, "landfall")}
	if *bin != "" {
		s.landfall, err = filepath.Abs(*bin)
	} else {
		err = s.run(".", "go", "build", "-o", s.landfall, "./cmd/landfall")
	}
	if err != nil {
		return err
	}
	s.shared, err = filepath.Abs("../shared")
	if err != nil {
		return err
	}
	if err := os.Setenv("LANDFALL_CACHE", filepath.Join(scratch, "cache")); err != nil {
		return err
	}
	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(suites))
	}
	fmt.Print(tableHead)
	for _, name := range names {
		suite, ok := suites[name]
		if !ok {
			return fmt.Errorf("no suite %q; there are %v", name, slices.Sorted(maps.Keys(suites)))
		}
		if err := suite(s); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// session is what the suites of one run share.
type session struct {
	ctx      context.Context
	landfall string // the binary under test
	shared   string
	scratch  string // removed at the end
	runs     int
	every    int
	trees    []string
}

// run runs a command that prepares something.
func (s *session) run(dir string, argv ...string) error {
	cmd := exec.CommandContext(s.ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", argv, err, out)
	}
	return nil
}

// moduleDir returns the folder of one of the project's dependencies.
func (s *session) moduleDir(path string) (string, error) {
	dir, err := exec.CommandContext(s.ctx, "go", "list", "-m", "-f", "{{.Dir}}", path).Output()
	return strings.TrimSpace(string(dir)), err
}

// corpus unpacks a repository of the corpus, once, and returns its folder.
func (s *session) corpus(name string) (string, error) {
	dir := filepath.Join(s.scratch, name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	return dir, s.run(s.scratch, "tar", "-xzf", filepath.Join(s.shared, "corpus", name+".tar.gz"))
}

func writeTree(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
