// Package helm renders charts in memory, as `helm template` of Helm 3 or 4 does.
// A chart and values go in; documents come out, in which each node has its
// template line and, where it can be told, its values key.
//
// The steps are Helm's: load, choose subcharts, coalesce values, validate, run
// the templates, and sort. Its function library (sprig), archive reader, --set
// parser, schema validator and ignore rules are used as they are. Its engine is not linked: it
// registers every Kubernetes type at start-up, cannot be stopped or bounded, and
// keeps no positions. Its libraries and programs are the oracles in tests.
//
// A chart is untrusted. Its templates see no environment, network or file outside it.
package helm

import (
	"landfall/internal/once"
	"landfall/internal/render/remote"
	"landfall/internal/settings"
)

// Options configure an Engine.
type Options struct {
	// Remote gives the cache, and says whether the run is offline.
	Remote *remote.Fetcher
	Logins Logins
	// Mirrors, if set, is called when a chart is pulled.
	Mirrors func() (settings.Mirrors, error)
}

// Logins names the files in which Helm keeps the user's credentials. Either may be absent.
type Logins struct {
	Repositories string // from `helm repo add`
	Registries   string // from `helm registry login`; Docker's logins are tried next
}

// An Engine loads or pulls each chart once. It is safe for concurrent use.
type Engine struct {
	Options

	loaded  once.Map[localChart, *Chart]
	pulled  once.Map[Reference, *Chart]
	indexes once.Map[string, repositoryIndex]
}

// New returns an Engine. It does no work until asked.
func New(options Options) *Engine {
	if options.Mirrors == nil {
		options.Mirrors = func() (settings.Mirrors, error) { return nil, nil }
	}
	return &Engine{Options: options}
}
