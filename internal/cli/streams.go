package cli

import (
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/source"
)

// stdinName is what messages call standard input, unless the user names it.
const stdinName = "<stdin>"

// isStream reports whether an argument is standard input or a pipe, such as <(helm template .).
func isStream(arg string) bool { return arg == render.StdinPath || manifest.IsPipe(arg) }

func (a *app) readStream(arg, nameOfStdin string) (*manifest.Source, error) {
	if arg == render.StdinPath {
		return manifest.Read(nameOfStdin, a.stdin)
	}
	return manifest.ReadPipe(arg)
}

// readStreams reads those of the arguments that are streams, for render.Options.
func (a *app) readStreams(args []string, nameOfStdin string) (map[string]*manifest.Source, error) {
	streams := map[string]*manifest.Source{}
	for _, arg := range slices.Compact(slices.Sorted(slices.Values(args))) {
		if !isStream(arg) {
			continue
		}
		path := arg
		if arg != render.StdinPath {
			path = source.Resolved(arg)
		}
		var err error
		streams[path], err = a.readStream(arg, nameOfStdin)
		if err != nil {
			return nil, err
		}
	}
	return streams, nil
}
