package programs

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"landfall/internal/image"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
)

// Scripts are untrusted, so each stand-in must end on any arguments: with a status, and no panic.
func TestEveryProgramTakesAnyArguments(t *testing.T) {
	words := append(strings.Fields(`- -- -c -e -f -i -u -g -G -R -r -o -d -t -n -p -m -a -x -C -I -V -0 -s --user --chown=1 -out -exec {} + ; ( ) ! :
		0 1 -1 . .. / /dir /dir/ /dir/file /none a=b a:b s/a/b/ s/ /a /a/! $ \ [ root install start clone config xf cf`), "", dryrun.Unknown, "/dir/"+dryrun.Something)
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // the same cases at every run
	for _, name := range slices.Sorted(maps.Keys(catalogue())) {
		for range 200 {
			args := []string{name}
			for range random.IntN(6) {
				args = append(args, words[random.IntN(len(words))])
			}
			if problem := panicOf(args, int64(random.IntN(2))); problem != nil {
				t.Fatalf("%q: %v", args, problem)
			}
		}
	}
}

func panicOf(args []string, uid int64) (problem any) {
	defer func() { problem = recover() }()
	files := kernel.NewVolume(kernel.Attributes{Kind: image.Dir, Mode: 0o755}, kernel.Content{})
	for _, name := range []string{"dir/file", "etc/passwd", "etc/group"} {
		files.Put(name, kernel.Attributes{Mode: 0o644}, kernel.Content{Data: []byte("root:x:0:0::/:/bin/sh\nshort\n\n")})
	}
	task := kernel.Task{FS: files.FS(), Dir: "/", Credentials: kernel.Credentials{}.As(uid, uid)}
	container := &dryrun.Container{History: &dryrun.History{}, Launch: (*process).Opaque, Act: (*process).Opaque}
	p := &process{Container: container, Task: task, Args: args, Env: map[string]string{}, In: dryrun.NewInput("a b\n\n")}
	p.Out, p.Program.Format = p.Pipe(), image.ELF
	_ = dryrun.Follow(func() { catalogue()[args[0]].Run(p) }) // to be given up on is an end too
	return nil
}
