package check

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/settings"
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

// forkPoint returns the commit at which HEAD left a ref, so that what the ref
// has gained since is not blamed on this change. A shallow clone may not show
// it, and then the ref's own commit serves.
func forkPoint(ctx context.Context, top, ref string) (string, error) {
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

// The modes of git's tree entries that are no plain files.
const (
	linkMode      = "120000"
	submoduleMode = "160000"
)

type treeEntry struct{ mode, id, path string }

// checkOut writes the files of a commit into an empty folder, which it cannot leave.
func checkOut(ctx context.Context, top, commit, folder string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Mkdir(".git", 0o700); err != nil { // marks the top, for settings and deployers
		return err
	}
	entries, err := listTree(ctx, top, commit)
	if err != nil {
		return err
	}
	return writeTree(ctx, top, entries, root)
}

func listTree(ctx context.Context, top, commit string) ([]treeEntry, error) {
	listing, err := git(ctx, top, "ls-tree", "-r", "-z", "--full-tree", commit)
	var entries []treeEntry
	for line := range strings.SplitSeq(listing, "\x00") {
		header, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(header); len(fields) == 3 {
			entries = append(entries, treeEntry{mode: fields[0], id: fields[2], path: path})
		}
	}
	return entries, err
}

func writeTree(ctx context.Context, top string, entries []treeEntry, root *os.Root) error {
	var blobs []treeEntry
	for _, entry := range entries {
		err := root.MkdirAll(filepath.Dir(entry.path), 0o700)
		if entry.mode != submoduleMode {
			blobs = append(blobs, entry)
		} else if err == nil {
			err = writeSubmodule(ctx, filepath.Join(top, entry.path), entry, root)
		}
		if err != nil {
			return err
		}
	}
	return writeBlobs(ctx, top, root, blobs)
}

// writeSubmodule leaves out a submodule that does not have its earlier commit here. Its findings then count as new.
func writeSubmodule(ctx context.Context, dir string, submodule treeEntry, parent *os.Root) error {
	// Any other folder may hold what a stranger has laid out as a bare repository, whose settings git would obey.
	if top, ok := settings.Repository(dir); !ok || top != dir || settings.Resolved(dir) != dir {
		return nil
	}
	entries, _ := listTree(ctx, dir, submodule.id)
	if entries == nil {
		return nil
	}
	if err := cmp.Or(parent.Mkdir(submodule.path, 0o700), parent.WriteFile(filepath.Join(submodule.path, ".git"), nil, 0o600)); err != nil {
		return err
	}
	root, err := parent.OpenRoot(submodule.path)
	if err != nil {
		return err
	}
	defer root.Close()
	return writeTree(ctx, dir, entries, root)
}

func writeBlobs(ctx context.Context, top string, root *os.Root, blobs []treeEntry) error {
	var ids bytes.Buffer
	for _, blob := range blobs {
		fmt.Fprintln(&ids, blob.id)
	}
	ctx, stop := context.WithCancel(ctx)
	cmd := gitCommand(ctx, top, "cat-file", "--batch", "--buffer")
	cmd.Stdin = &ids
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	defer func() { stop(); _ = cmd.Wait() }() // a failure of git shows as a blob that is cut short
	if err != nil {
		return err
	}
	stream := bufio.NewReaderSize(out, 1<<16)
	for _, blob := range blobs {
		if err := writeBlob(root, blob, stream); err != nil {
			return fmt.Errorf("read %s of the earlier commit: %w", blob.path, err)
		}
	}
	return nil
}

func writeBlob(root *os.Root, blob treeEntry, stream *bufio.Reader) error {
	header, err := stream.ReadString('\n')
	if err != nil {
		return err
	}
	size, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(header, blob.id+" blob ")))
	if err != nil {
		return fmt.Errorf("git says %q", strings.TrimSpace(header))
	}
	if size > manifest.MaxFileSize { // too large to be an input
		_, err := stream.Discard(size + 1)
		return err
	}
	content := make([]byte, size+1) // git adds a line end
	if _, err := io.ReadFull(stream, content); err != nil {
		return err
	}
	switch blob.mode {
	case linkMode:
		return root.Symlink(string(content[:size]), blob.path)
	case "100755":
		return root.WriteFile(blob.path, content[:size], 0o700)
	}
	return root.WriteFile(blob.path, content[:size], 0o600)
}
