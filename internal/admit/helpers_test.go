package admit

import (
	"slices"
	"testing"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, sources ...string) *cluster.Given {
	t.Helper()
	given, err := cluster.Load(t.Context(), cluster.Options{Sources: sources})
	check(t, err)
	return given
}

func objectsOf(t testing.TB, text string) []manifest.Object {
	t.Helper()
	objects, err := manifest.ReadObjects(manifest.NewSource("input.yaml", []byte(text)))
	check(t, err)
	return objects
}

// Validators is filled from outside the package, since the plugins import it.
var Validators []Plugin

// Defaults has only those of their steps that fill in a pod.
func Defaults(view *cluster.View) []Step {
	return slices.DeleteFunc(Validators[0](view), func(step Step) bool { return step.Phase != Defaulting })
}
