package console

import (
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/source"
)

// StdinName is what messages call standard input, unless the user names it.
const StdinName = "<stdin>"

// IsStream reports whether an argument is standard input or a pipe, such as <(helm template .).
func IsStream(arg string) bool { return arg == render.StdinPath || manifest.IsPipe(arg) }

// ReadStream reads an argument that IsStream.
func (c *Console) ReadStream(arg, nameOfStdin string) (*manifest.Source, error) {
	if arg == render.StdinPath {
		return manifest.Read(nameOfStdin, c.Stdin)
	}
	return manifest.ReadPipe(arg)
}

// ReadStreams reads those of the arguments that are streams, for render.Options.
func (c *Console) ReadStreams(args []string, nameOfStdin string) (map[string]*manifest.Source, error) {
	streams := map[string]*manifest.Source{}
	for _, arg := range slices.Compact(slices.Sorted(slices.Values(args))) {
		if !IsStream(arg) {
			continue
		}
		path := arg
		if arg != render.StdinPath {
			path = source.Resolved(arg)
		}
		var err error
		streams[path], err = c.ReadStream(arg, nameOfStdin)
		if err != nil {
			return nil, err
		}
	}
	return streams, nil
}
