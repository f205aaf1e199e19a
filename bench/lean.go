package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A target is a row of the corpus's targets.tsv that kustomize builds.
type target struct {
	repository, dir string
	flags           []string
	objects         int
}

func (s *session) targets() ([]target, error) {
	table, err := os.ReadFile(filepath.Join(s.shared, "corpus", "targets.tsv"))
	var all []target
	for line := range strings.Lines(string(table)) {
		row := strings.Split(strings.TrimSpace(line), "\t")
		if objects, err := strconv.Atoi(row[3]); err == nil && row[4] != "error" {
			all = append(all, target{row[0], row[1], slices.DeleteFunc(strings.Fields(row[2]), func(flag string) bool { return flag == "-" }), objects})
		}
	}
	return all, err
}

// buildsOf returns the work of kustomize and of the lean executable on a target.
func (s *session) buildsOf(t target, lean string) (peer, ours work, err error) {
	repository, err := s.corpus(t.repository)
	of := func(program string) work {
		return s.commands(command{dir: repository, argv: append([]string{program, "build", t.dir}, t.flags...)})
	}
	return of("kustomize"), of(lean), err
}

// leanSuite times landfall-kustomize on one object, and on the corpus: on the target with most objects, and on all.
func leanSuite(s *session) error {
	lean := s.landfall + "-kustomize"
	if _, err := os.Stat(lean); err != nil {
		lean = filepath.Join(s.scratch, "landfall-kustomize")
		if err := s.run(".", "go", "build", "-o", lean, "./cmd/landfall-kustomize"); err != nil {
			return err
		}
	}
	if err := s.compareStarts("`landfall-kustomize` ", lean); err != nil {
		return err
	}
	targets, err := s.targets()
	if err != nil {
		return err
	}
	largest := slices.MaxFunc(targets, func(a, b target) int { return a.objects - b.objects })
	peer, ours, err := s.buildsOf(largest, lean)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("`landfall-kustomize`, the target with most objects: %s/%s", largest.repository, largest.dir)
	if _, err := s.compare(title, kustomizePeer, peer, ours); err != nil {
		return err
	}
	return s.compareEach(targets, lean)
}

// compareEach builds each target once with either program, and prints the worst, the median and the sum.
func (s *session) compareEach(targets []target, lean string) error {
	type timed struct{ peer, ours cost }
	var all []timed
	var sum timed
	slower := 0
	for i := 0; i < len(targets); i += s.every {
		peerWork, ourWork, err := s.buildsOf(targets[i], lean)
		if err != nil {
			return err
		}
		peer, peerErr := peerWork()
		ours, ourErr := ourWork()
		if err := cmp.Or(peerErr, ourErr); err != nil {
			return err
		}
		all, sum = append(all, timed{peer, ours}), timed{sum.peer.plus(peer), sum.ours.plus(ours)}
		if ours.cpu > peer.cpu {
			slower++
		}
	}
	slices.SortFunc(all, func(a, b timed) int { return cmp.Compare(cpuRatio(a.peer, a.ours), cpuRatio(b.peer, b.ours)) })
	worst, middle := all[0], all[len(all)/2]
	printRow(fmt.Sprintf("`landfall-kustomize`, the worst of %d targets; it is slower on %d", len(all), slower), kustomizePeer, worst.peer, worst.ours)
	printRow("`landfall-kustomize`, the median of those", kustomizePeer, middle.peer, middle.ours)
	printRow("`landfall-kustomize`, all of those", kustomizePeer, sum.peer, sum.ours)
	return nil
}
