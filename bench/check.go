package main

import (
	"fmt"
	"slices"
)

// checkOf checks a folder, with no image but those that flags name.
func (s *session) checkOf(dir string, flags ...string) command {
	argv := []string{s.landfall, "check", "--offline", "--load-restrictor", "LoadRestrictionsNone"}
	return command{dir: dir, argv: append(argv, flags...), statuses: []int{1, 3}}
}

// checkSuite checks whole repositories, with an image for every container and the cache warm.
func checkSuite(s *session) error {
	repositories, err := s.repositories()
	for _, r := range repositories {
		images, count, err := s.standInImages(r)
		if err != nil {
			return err
		}
		ours := s.commands(s.checkOf(r.dir, "--images", images))
		if _, err := ours(); err != nil { // fills the cache
			return err
		}
		lints := r.builds()
		for i := range lints {
			lints[i].argv = slices.Concat([]string{"sh", "-c", `"$@" | kube-linter lint -`, "sh"}, lints[i].argv)
		}
		title := fmt.Sprintf("`check` %s, %d images", r.name, count)
		if _, err := s.compare(title, r.peerName()+", into kube-linter 0.6.4", s.commands(lints...), ours); err != nil {
			return err
		}
		if _, err := s.compare("`check` "+r.name+", no images", r.peerName(), s.commands(r.builds()...), s.commands(s.checkOf(r.dir))); err != nil {
			return err
		}
	}
	return err
}

func coresSuite(s *session) error {
	repositories, err := s.repositories()
	for _, r := range repositories {
		one, two := s.checkOf(r.dir), s.checkOf(r.dir)
		one.env, two.env = []string{"GOMAXPROCS=1"}, []string{"GOMAXPROCS=2"}
		if _, err := s.compare("`check` "+r.name+" on two cores", "itself on one", s.commands(one), s.commands(two)); err != nil {
			return err
		}
	}
	return err
}
