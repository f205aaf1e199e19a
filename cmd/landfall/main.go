// Command landfall tells how Kubernetes manifests will land, and then lands them.
package main

import (
	"context"
	"os"

	"landfall/internal/cli"
)

func main() {
	if os.Getenv("GOGC") == "" {
		paceCollector(struct{}{})
	}
	ctx, stop := cli.UntilSignal(context.Background())
	context.AfterFunc(ctx, stop) // the first signal asks for a clean end; a second one ends the process
	os.Exit(cli.Main(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
