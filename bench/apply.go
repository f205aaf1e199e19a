package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// applySuite deploys a fleet to the lab. The work is the server's, so the wall time is what counts.
func applySuite(s *session) error {
	if os.Getenv("LAB_INSIDE") == "" {
		fmt.Fprintln(os.Stderr, "apply: skipped; it runs inside `../shared/lab/lab run`")
		return nil
	}
	var made []fleet
	defer func() {
		for _, f := range made {
			_ = f.remove(s) // the lab is scratch space
		}
	}()
	sides := [2]func(fleet) work{
		func(f fleet) work {
			return s.commands(command{dir: f.dir, argv: []string{"bash", "-o", "pipefail", "-c", "kustomize build . | kubectl apply --server-side -f -"}})
		},
		func(f fleet) work {
			return s.commands(command{dir: f.dir, argv: []string{s.landfall, "apply", "--offline", "--wait=false", "."}})
		},
	}
	var latest [2]fleet
	first := func(side int) work {
		return func() (cost, error) {
			f, err := newFleet(s, fmt.Sprintf("bench-%d-%d", os.Getpid(), len(made)))
			if err != nil {
				return cost{}, err
			}
			made, latest[side] = append(made, f), f
			took, err := sides[side](f)()
			if err == nil { // or the controllers' work would count against the next side
				err = s.run(f.dir, s.landfall, "apply", "--skip-check", "--timeout=10m", ".")
			}
			return took, err
		}
	}
	const peer = "kustomize build, kubectl apply --server-side"
	if _, err := s.compare("first `apply` of 1,016 objects", peer, first(0), first(1)); err != nil {
		return err
	}
	_, err := s.compare("unchanged `apply` of 1,016 objects", peer, sides[0](latest[0]), sides[1](latest[1]))
	return err
}

// fleet is make-fleet's tree, with namespaces of its own, and without pods or
// service addresses, of which the lab has too few.
type fleet struct {
	dir        string
	namespaces []string
}

func newFleet(s *session, name string) (fleet, error) {
	const apps, appsPerTeam = 143, 10
	f := fleet{dir: filepath.Join(s.scratch, name)}
	if err := s.run(s.scratch, filepath.Join(s.shared, "tools", "make-fleet"), f.dir, fmt.Sprint(apps)); err != nil {
		return f, err
	}
	var namespaces strings.Builder
	for team := range (apps + appsPerTeam - 1) / appsPerTeam {
		f.namespaces = append(f.namespaces, fmt.Sprintf("%s-%03d", name, team))
		fmt.Fprintf(&namespaces, "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n", f.namespaces[team])
	}
	if err := os.WriteFile(filepath.Join(f.dir, "namespaces.yaml"), []byte(namespaces.String()), 0o644); err != nil {
		return f, err
	}
	return f, s.run(f.dir, "bash", "-ec", `echo "- namespaces.yaml" >>kustomization.yaml
		sed -i "s/^namespace: team/namespace: $0/; s/value: 3/value: 0/" apps/*/overlay/kustomization.yaml
		echo "  clusterIP: None" | tee -a apps/*/base/service.yaml`, name)
}

func (f fleet) remove(s *session) error {
	return s.run(s.scratch, slices.Concat([]string{"kubectl", "delete", "namespace", "--wait=false"}, f.namespaces)...)
}
