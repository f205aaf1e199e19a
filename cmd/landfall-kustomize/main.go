// Command landfall-kustomize stands in for kustomize, with Helm and secrets. It links nothing that
// knows a cluster, so that it starts quickly: Argo CD runs it thousands of times.
package main

import (
	"landfall/internal/cli/build"
	"landfall/internal/cli/console"
	_ "landfall/internal/collector" // paces the garbage collector from the start
)

func main() { console.Program(build.Kustomize).Main() }
