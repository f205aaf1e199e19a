package kustomize

// Remotes says how remote bases and files are fetched.
type Remotes struct{}
