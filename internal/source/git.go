package source

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"landfall/internal/manifest"
)

// Only git's plumbing is used: it runs no hook or filter, and changes nothing in the repository.
func gitCommand(ctx context.Context, top string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "git", append([]string{"-C", top}, args...)...)
}

func git(ctx context.Context, top string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := gitCommand(ctx, top, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}

// ForkPoint returns the commit at which HEAD left a ref, so that what the ref
// has gained since is not blamed on this change. A shallow clone may not show
// it, and then the ref's own commit serves.
func ForkPoint(ctx context.Context, top, ref string) (string, error) {
	commit, err := git(ctx, top, "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return "", manifest.Errorf(manifest.Position{}, "--since cannot find the commit %q: %w", ref, err).
			WithHint("check the name; in a shallow clone, fetch that commit first")
	}
	if base, err := git(ctx, top, "merge-base", commit, "HEAD"); err == nil {
		return base, nil
	}
	return commit, nil
}

// A blobReader asks one git process for the files of one repository.
type blobReader struct {
	mutex    sync.Mutex
	process  *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

func startBlobReader(ctx context.Context, top string) (*blobReader, error) {
	process := gitCommand(ctx, top, "cat-file", "--batch")
	requests, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &blobReader{process: process, requests: requests, replies: bufio.NewReaderSize(replies, 1<<16)}, process.Start()
}

func (r *blobReader) close() {
	_ = r.requests.Close()
	_ = r.process.Wait() // a failure of git has shown as a file that could not be read
}

func (r *blobReader) read(name, id string) (*manifest.Source, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	fmt.Fprintln(r.requests, id) // if git has gone, reading says so
	header, _ := r.replies.ReadString('\n')
	size, err := strconv.ParseInt(strings.TrimSpace(strings.TrimPrefix(header, id+" blob ")), 10, 64)
	if err != nil {
		return nil, manifest.Errorf(manifest.WholeFile(name), "git cannot read the file of the earlier commit: %q", strings.TrimSpace(header))
	}
	content := &io.LimitedReader{R: r.replies, N: size}
	text, err := manifest.ReadSized(name, content, min(size, manifest.MaxFileSize))
	_, cutShort := io.CopyN(io.Discard, r.replies, content.N+1) // git adds a line end
	return text, cmp.Or(err, cutShort)
}
