package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
)

// checkOf checks a folder, with no image but those that flags name.
func (s *session) checkOf(dir string, flags ...string) command {
	argv := []string{s.landfall, "check", "--offline", "--load-restrictor", "LoadRestrictionsNone"}
	return command{dir: dir, argv: append(argv, flags...), statuses: []int{1, 3}}
}

// checkSuite checks whole repositories, with an image for every container and the cache warm. Both sides
// have the schemas of Kubernetes' own kinds; landfall also has the CRDs of the tree.
func checkSuite(s *session) error {
	schemas := filepath.Join(s.scratch, "schemas")
	if err := s.writeSchemas(schemas); err != nil {
		return err
	}
	repositories, err := s.repositories()
	if err != nil {
		return err
	}
	product := 1.0
	for _, r := range repositories {
		images, count, err := s.standInImages(r)
		if err != nil {
			return err
		}
		ours := s.commands(s.checkOf(r.dir, "--images", images))
		if _, err := ours(); err != nil { // fills the cache
			return err
		}
		title := fmt.Sprintf("`check` %s, %d images", r.name, count)
		ratio, err := s.compare(title, r.peerName()+", into kubeconform 0.8.0", s.commands(intoKubeconform(r.builds(), schemas)...), ours)
		if err != nil {
			return err
		}
		if _, err := s.compare(title, r.peerName(), s.commands(r.builds()...), ours); err != nil {
			return err
		}
		product *= ratio
	}
	fmt.Printf("| geometric mean of those | into kubeconform | | %.2fx | | | |\n", math.Pow(product, 1/float64(len(repositories))))
	return nil
}

// copiesSuite checks ten copies of infra-deployments in one tree.
func copiesSuite(s *session) error {
	one, err := s.corpus("infra-deployments")
	if err != nil {
		return err
	}
	ten := filepath.Join(s.scratch, "ten-copies")
	for i := range 10 {
		if err := os.CopyFS(filepath.Join(ten, fmt.Sprint(i)), os.DirFS(one)); err != nil {
			return err
		}
	}
	_, err = s.compare("`check` infra-deployments", "itself, on ten copies", s.commands(s.checkOf(ten)), s.commands(s.checkOf(one)))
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
