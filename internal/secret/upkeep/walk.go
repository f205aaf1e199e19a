package upkeep

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"landfall/internal/atomicfile"
	"landfall/internal/manifest"
	"landfall/internal/parallel"
)

// workers is enough to overlap the waits for key services and for the disk.
const workers = 32

// listFiles returns the files at or under the paths, sorted. It follows only the links that it is given.
func listFiles(paths []string) ([]string, error) {
	var files []string
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil || !info.IsDir() {
			if _, err := manifest.ReadFile(root); err != nil {
				return nil, err
			}
			files = append(files, root)
			continue
		}
		err = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
				return fs.SkipDir
			case entry.Type().IsRegular() && !atomicfile.IsScratch(entry.Name()):
				files = append(files, path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// isHuge reports whether a file is too large to be a manifest or a SOPS file.
func isHuge(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > manifest.MaxFileSize
}

// eachFile returns, in order, the results of do that are not nil.
func eachFile[R any](ctx context.Context, paths []string, do func(path string) *R) ([]R, error) {
	files, err := listFiles(paths)
	if err != nil {
		return nil, err
	}
	results := make([]*R, len(files))
	err = sideBySide(ctx, len(files), func(i int) error {
		if !isHuge(files[i]) {
			results[i] = do(files[i])
		}
		return nil
	})
	var kept []R
	for _, result := range results {
		if result != nil {
			kept = append(kept, *result)
		}
	}
	return kept, err
}

// sideBySide calls do for each index below count, and returns the error of the lowest that failed.
func sideBySide(ctx context.Context, count int, do func(i int) error) error {
	errs := make([]error, count)
	err := parallel.NewPool(workers).Each(ctx, count, func(i int) error {
		errs[i] = parallel.Guard(func() error { return do(i) })
		return nil // a file that fails does not stop the others
	})
	return cmp.Or(err, ctx.Err(), cmp.Or(errs...))
}
