// Command landfall tells how Kubernetes manifests will land, and then lands them.
package main

import (
	"landfall/internal/cli"
	"landfall/internal/cli/console"
	_ "landfall/internal/collector" // paces the garbage collector from the start
)

func main() { console.Program(cli.Landfall).Main() }
