package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// reviewSuite reviews a change of one file in infra-deployments.
func reviewSuite(s *session) error {
	dir, err := s.corpus("infra-deployments")
	if err != nil {
		return err
	}
	r := repository{name: filepath.Base(dir), dir: dir}
	if err := s.findRoots(&r); err != nil {
		return err
	}
	if err := s.run(dir, "sh", "-c", "git init -q && git add . && git -c user.name=bench -c user.email=bench commit -qm first"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // the next suite unpacks it anew
	edited, _ := filepath.Glob(filepath.Join(r.roots[len(r.roots)/2], "kustomization.y*ml"))
	if err := s.run(dir, "sh", "-c", `printf '\nnameSuffix: -reviewed\n' >>"$1"`, "sh", edited[0]); err != nil {
		return err
	}
	diff := s.checkOf(dir, "--since", "HEAD")
	diff.argv[1] = "diff"
	title := fmt.Sprintf("`diff --since` %s, one file", r.name)
	if _, err := s.compare(title, "one `check`", s.commands(s.checkOf(dir)), s.commands(diff)); err != nil {
		return err
	}
	_, err = s.compare(title, r.peerName()+", twice", s.commands(slices.Concat(r.builds(), r.builds())...), s.commands(diff))
	return err
}
