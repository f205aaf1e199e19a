package kustomize

// Charts says how Helm charts are rendered.
type Charts struct{}
