package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A repository is a whole tree to time.
type repository struct {
	name, dir string
	// roots are the kustomizations that build offline. The peers get only these; landfall does the rest of the tree too.
	roots []string
}

// repositories returns the six of the corpus that have most targets, and the folders given with -tree.
func (s *session) repositories() ([]repository, error) {
	targets, err := s.targets()
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, t := range targets {
		counts[t.repository]++
	}
	var dirs []string
	for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })[:6] {
		dir, err := s.corpus(name)
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, dir)
	}
	dirs = append(dirs, s.trees...)
	all := make([]repository, len(dirs))
	for i, dir := range dirs {
		all[i] = repository{name: filepath.Base(dir), dir: dir}
		if err := s.findRoots(&all[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *session) outputOf(r repository) string { return filepath.Join(s.scratch, r.name+"-rendered") }

func (s *session) buildAll(r repository) work {
	all := buildOf(s.landfall, r.dir, "--all", "--offline", "--secrets", "keep", "-o", s.outputOf(r))
	all.statuses = []int{1}
	return s.commands(all)
}

// findRoots takes the roots from the files that build --all writes.
func (s *session) findRoots(r *repository) error {
	if _, err := s.buildAll(*r)(); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(s.outputOf(*r)), ".", func(path string, entry fs.DirEntry, err error) error {
		root := filepath.Join(r.dir, filepath.Dir(path))
		if found, _ := filepath.Glob(filepath.Join(root, "kustomization.y*ml")); err == nil && !entry.IsDir() && len(found) > 0 {
			r.roots = append(r.roots, root)
		}
		return err
	})
}

// builds returns kustomize's command for each root. It fails where a root needs KSOPS or a helm that differs.
func (r repository) builds() []command {
	builds := make([]command, len(r.roots))
	for i, root := range r.roots {
		builds[i] = buildOf("kustomize", root, "--enable-helm")
		builds[i].statuses = []int{1}
	}
	return builds
}

func (r repository) peerName() string { return fmt.Sprintf("kustomize, %d roots", len(r.roots)) }

func buildAllSuite(s *session) error {
	repositories, err := s.repositories()
	for _, r := range repositories {
		if _, err := s.compare("`build --all` "+r.name, r.peerName(), s.commands(r.builds()...), s.buildAll(r)); err != nil {
			return err
		}
	}
	return err
}

// slowRootsSuite builds each root once with either program, and sums up those that take kustomize over 100 ms.
func slowRootsSuite(s *session) error {
	repositories, err := s.repositories()
	if err != nil {
		return err
	}
	type timed struct{ peer, ours cost }
	var slow []timed
	for _, r := range repositories {
		for i, build := range r.builds() {
			peer, err := s.commands(build)()
			if err != nil {
				return err
			} else if peer.cpu <= 100*time.Millisecond {
				continue
			}
			ours, err := s.commands(buildOf(s.landfall, r.roots[i], "--offline", "--secrets", "keep"))()
			if err != nil {
				return err
			}
			slow = append(slow, timed{peer, ours})
		}
	}
	if len(slow) == 0 {
		return nil
	}
	slices.SortFunc(slow, func(a, b timed) int { return cmp.Compare(cpuRatio(a.peer, a.ours), cpuRatio(b.peer, b.ours)) })
	worst, middle := slow[0], slow[len(slow)/2]
	printRow(fmt.Sprintf("`build`, the worst of the %d roots that take kustomize over 100 ms", len(slow)), kustomizePeer, worst.peer, worst.ours)
	printRow("`build`, the median of those", kustomizePeer, middle.peer, middle.ours)
	return nil
}
