package script_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
	"landfall/internal/predict/script"
	"landfall/internal/testenv"
)

// follow runs a script as bash on an empty file system, where every program is unknown.
func follow(text string) (output string, status dryrun.Status, err error) {
	fs := kernel.NewFS(context.Background(), nil)
	container := &dryrun.Container{History: &dryrun.History{}, Launch: (*dryrun.Process).Opaque}
	container.Source = func(file kernel.Info, content kernel.Content) *manifest.Source {
		return manifest.NewSource(file.Path, content.Data)
	}
	p := &dryrun.Process{Container: container, Task: kernel.Task{FS: fs, Dir: "/", Umask: 0o022}, Args: []string{"bash", "-c", text, "zero", "one", "two words"}}
	p.Out = p.Pipe()
	err = dryrun.Follow(func() { status = script.Run(p) })
	return p.Out.String(), status, err
}

func snippets(t testing.TB) []string {
	text, err := os.ReadFile("testdata/snippets.txt")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n\n")
}

func TestAgreesWithBash(t *testing.T) {
	bash := testenv.Tool(t, "bash")
	for _, text := range snippets(t) {
		peer := exec.CommandContext(t.Context(), bash, "-c", text, "zero", "one", "two words")
		peer.Env, peer.Dir = []string{}, t.TempDir()
		want, _ := peer.Output()
		got, status, err := follow(text)
		if err != nil || got != string(want) || status.Unsure() || status.Code != peer.ProcessState.ExitCode() {
			t.Errorf("%s\ngot  %q, %+v, %v\nwant %q, %d", text, got, status, err, want, peer.ProcessState.ExitCode())
		}
	}
}

func TestUnknownValues(t *testing.T) {
	for _, c := range []struct{ text, output, end string }{
		{`x=$(tool); echo "a$x"`, "a?", "success"},
		{`x=a; y=b; if tool >&2; then x=c; fi; echo $x $y`, "? b", "success"},
		{`if tool >&2; then x=same; else x=same; fi; echo $x`, "same", "success"},
		{`x=$(tool); [ -n "/$x" ] && echo full`, "full", "success"},
		{`case "-$(tool)" in /*) echo path;; -*) echo flag;; esac`, "flag", "success"},
		{`x=$(tool); echo "${x:-default}" "${x%/*}" ${#x} end`, "? ? ? end", "success"},
		{`x=a; if tool >&2; then x=b; exit 1; fi; echo $x`, "a", "unsure"},
		{`tool >&2 || exit 1; exit 2`, "", "failure"},
		{`tool >&2 && exit 0; exit 2`, "", "success"},
		{`if tool >&2; then exit 0; fi; exit 2`, "", "unsure"},
		{`set -e; tool >&2; false; echo never`, "", "failure"},
		{`n=0; until tool >&2; do n=$((n+1)); done; echo "n=$n"`, "n=?", "success"},
		{`n=0; while :; do tool >&2 || break; n=$((n+1)); done; echo "n=$n"`, "n=?", "success"},
		{`f() { if tool >&2; then return; fi; x=b; }; x=a; f; echo "x=$x"`, "x=?", "success"},
		{`for i in 1 2; do if tool >&2; then continue; fi; done; echo $i`, "2", "success"},
		{`set -- a b; if tool >&2; then set -- "$@" c; fi; echo "$1" "$3"`, "a ?", "success"},
		{`eval "$(tool)" >&2; echo "a${ANY}"`, "a?", "success"},
		{`while :; do tool >&2; done; echo never`, "", "success"},
		{`n=0; while :; do tool >&2; n=$((n+1)); done; echo never`, "", "success"},
	} {
		output, status, err := follow(c.text)
		output = strings.ReplaceAll(strings.TrimSpace(output), dryrun.Unknown, "?")
		end := map[bool]string{true: "failure", false: "success"}[status.Failed()]
		if status.Unsure() {
			end = "unsure"
		}
		if err != nil || output != c.output || end != c.end {
			t.Errorf("%s\ngot %q and %s (%v), want %q and %s", c.text, output, end, err, c.output, c.end)
		}
	}
}

func TestLimits(t *testing.T) {
	for text, reason := range map[string]string{
		`while :; do :; done`:                                "does not end",
		`x=x; while :; do x=$x$x; done`:                      "does not end",
		`a=(x); while :; do a+=("${a[@]}"); done`:            "does not end",
		`x=xxxxxxxx; while :; do x=${x//x/$x}; done`:         "does not end",
		`while :; do echo more >>/log; done`:                 "does not end",
		`f() { f; }; f`:                                      "deeper than",
		`f() { f | f; }; f`:                                  "deeper than",
		`x='eval "$x"'; eval "$x"`:                           "deeper than",
		"echo one\nif then fi":                               "cannot be parsed: line 2",
		strings.Repeat("#", script.MaxSize+1):                "larger than",
		strings.Repeat("( ", script.MaxSize/2):               "deeper than",
		"echo " + strings.Repeat(`"$(`, script.MaxSize/3-10): "deeper than",
	} {
		if _, _, err := follow(text); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%.40s: got %v, want %q", text, err, reason)
		}
	}
}

func TestSyntaxErrorAfterExitIsNeverReached(t *testing.T) {
	if output, _, err := follow("echo done\nexit\n)(\x01 payload"); err != nil || output != "done\n" {
		t.Errorf("got %q, %v", output, err)
	}
}

func FuzzRun(f *testing.F) {
	for _, text := range snippets(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, _, _ := follow(text)
		if second, _, _ := follow(text); first != second {
			t.Errorf("printed %q, then %q", first, second)
		}
	})
}
