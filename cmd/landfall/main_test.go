package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"landfall/internal/testenv"
)

// TestMain puts this binary on PATH as landfall, for the scripts and for tests that run it.
// As kustomize it has an ending, so that it does not hide the real one.
func TestMain(m *testing.M) {
	// Each run of the program passes here too, so that none can ask the real catalogue.
	if !strings.HasPrefix(os.Getenv("LANDFALL_CATALOGUE"), "http://127.0.0.1:") {
		_ = os.Setenv("LANDFALL_CATALOGUE", "off") // the name is valid
	}
	testscript.Main(m, map[string]func(){"landfall": main, "kubectl-landfall": main, "kustomize.exe": main})
}

// TestScripts runs each archive in testdata. UPDATE=1 rewrites the files that they compare with.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		UpdateScripts:       os.Getenv("UPDATE") != "",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REPO", testenv.Repository())
			env.Setenv("LANDFALL_CACHE", filepath.Join(env.WorkDir, ".cache"))
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus},
	})
}

// expectStatus is the script command "status N PROGRAM ARG...".
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
