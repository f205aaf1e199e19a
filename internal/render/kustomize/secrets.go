package kustomize

import "landfall/internal/secret"

// Secrets says how encrypted inputs are read. Nil leaves them as they are.
type Secrets = *secret.Reader
