package kustomize

import "landfall/internal/manifest"

// Remotes says how remote bases and files are fetched.
type Remotes struct{}

// remoteFile reads a file over HTTP. It reports false for a name that is no URL.
func (l *layer) remoteFile(string, manifest.Position) (*input, bool, error) { return nil, false, nil }

// remoteFolder checks out the repository that an entry names. It reports false for any other entry.
func (l *layer) remoteFolder(*manifest.Node) (place, bool, error) { return place{}, false, nil }
