package kustomize

// Secrets says how encrypted inputs are read.
type Secrets struct{}
