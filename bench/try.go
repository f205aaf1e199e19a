package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const shortJob = `apiVersion: batch/v1
kind: Job
metadata: {name: short}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - {name: main, image: "localhost/lab:busybox", command: [sh, -c, "id > /tmp/id"]}
`

// tryShortJob returns the job's file, and the work of trying it with its image already unpacked.
func (s *session) tryShortJob() (string, work, error) {
	job := filepath.Join(s.scratch, "short.yaml")
	if err := os.WriteFile(job, []byte(shortJob), 0o600); err != nil {
		return "", nil, err
	}
	try := s.commands(command{argv: []string{s.landfall, "try", "--offline", "--images", labImages(), job}})
	_, err := try()
	return job, try, err
}

// trySuite runs a short job beside runc alone, with the bundle that umoci makes of the same image. It needs root.
func trySuite(s *session) error {
	_, try, err := s.tryShortJob()
	if err != nil {
		return err
	}
	bundle := filepath.Join(s.scratch, "bundle")
	const setCommand = `jq '.process.terminal = false | .process.args = ["sh", "-c", "id > /tmp/id"]' config.json > edited && mv edited config.json`
	if err := errors.Join(s.run(".", "umoci", "unpack", "--image", labImages()+":busybox", bundle), s.run(bundle, "sh", "-c", setCommand)); err != nil {
		return err
	}
	bare := s.commands(command{dir: bundle, argv: []string{"runc", "--root", filepath.Join(s.scratch, "runc"), "run", fmt.Sprint("landfall-bench-", os.Getpid())}})
	_, err = s.compare("`try` of a short job", "`runc run`", bare, try)
	return err
}

// tryLabSuite starts a cluster for the same job. The cluster's CPU time is not counted, so the wall time is what to compare.
func tryLabSuite(s *session) error {
	lab := filepath.Join(s.shared, "lab", "lab")
	if s.run(".", lab, "run", "true") == nil {
		fmt.Fprintln(os.Stderr, "try-lab: skipped; it starts the lab itself, and the lab is up")
		return nil
	}
	job, try, err := s.tryShortJob()
	if err != nil {
		return err
	}
	deploy := s.commands(
		command{argv: []string{lab, "up", "1.34"}},
		command{argv: []string{lab, "run", "kubectl", "apply", "-f", job}},
		command{argv: []string{lab, "run", "kubectl", "wait", "--for=condition=complete", "--timeout=5m", "job/short"}})
	startAndDeploy := func() (cost, error) {
		took, err := deploy()
		return took, errors.Join(err, s.run(".", lab, "down"))
	}
	_, err = s.compare("`try` of a short job", "`lab up`, then `kubectl apply` and `wait`", startAndDeploy, try)
	return err
}
