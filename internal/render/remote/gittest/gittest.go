// Package gittest serves real git repositories on loopback, for tests.
package gittest

import (
	"io"
	"net/http"
	"net/http/cgi" //nolint:gosec // it runs git's own server, in tests
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"landfall/internal/testenv"
)

// A Server serves the repositories under Dir over git's smart HTTP protocol.
type Server struct {
	*httptest.Server
	Dir      string
	Requests atomic.Int64
	t        testing.TB
}

// Start returns a server that stops when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{Dir: t.TempDir(), t: t}
	backend := &cgi.Handler{
		Path: testenv.Tool(t, "git"), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + s.Dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Requests.Add(1)
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// Commit adds the files of a txtar archive to branch main of a repository, which
// it makes if need be. It returns the commit's id.
func (s *Server) Commit(repository, archive string) string {
	s.t.Helper()
	dir := filepath.Join(s.Dir, repository)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		s.t.Fatal(err)
	}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		_ = os.Remove(filepath.Join(dir, file.Name)) // txtar does not overwrite
	}
	if err := txtar.Write(txtar.Parse([]byte(archive)), dir); err != nil {
		s.t.Fatal(err)
	}
	s.Git(repository, "init", "--quiet", "--initial-branch=main")
	s.Git(repository, "add", "--all")
	s.Git(repository, "commit", "--quiet", "--message=change")
	return s.Git(repository, "rev-parse", "HEAD")
}

// Git runs a command in a repository, and returns its output.
func (s *Server) Git(repository string, args ...string) string {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir, command.Stderr = filepath.Join(s.Dir, repository), s.t.Output()
	command.Env = []string{"PATH=" + os.Getenv("PATH")}
	output, err := command.Output()
	if err != nil {
		s.t.Fatalf("git %v: %v", args, err)
	}
	return strings.TrimSpace(string(output))
}
