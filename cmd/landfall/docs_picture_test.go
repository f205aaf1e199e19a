package main

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"landfall/internal/testenv"
)

// The README's picture is the output of its first command. UPDATE=1 draws it anew.
func TestThePictureIsCurrent(t *testing.T) {
	line := regexp.MustCompile(`(?m)^go run ./cmd/(landfall [^#\n]*\S)`).FindStringSubmatch(strings.ReplaceAll(pages(t)["README.md"], " #", "\n#"))[1]
	output, status := runShown(t, testenv.Repository(), line+" --color always")
	if status != 1 {
		t.Fatalf("%s: exit status %d, want 1:\n%s", line, status, output)
	}
	requirePicture(t, "finding.svg", "$ "+line+"\n"+output)
}

// The picture of a review is that of the change from before/ to after/ in an archive.
func TestThePictureOfAReviewIsCurrent(t *testing.T) {
	testenv.Tool(t, "git")
	dir := t.TempDir()
	archive, err := txtar.ParseFile(filepath.Join("testdata", "manual", "review.txtar"))
	if err == nil {
		err = txtar.Write(archive, dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	const line = "landfall diff --offline --since origin/main"
	output, status := runShown(t, filepath.Join(dir, "before"), "git init -q && git add . && git -c user.name=a -c user.email=a commit -qm a && "+
		"git update-ref refs/remotes/origin/main HEAD && cp -R ../after/. . && "+line+" --color always")
	if status != 1 {
		t.Fatalf("exit status %d, want 1:\n%s", status, output)
	}
	requirePicture(t, "review.svg", "$ "+line+"\n"+output)
}

func requirePicture(t *testing.T, name, text string) {
	t.Helper()
	path, drawn := testenv.Repository("docs", name), drawTerminal(text)
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, []byte(drawn), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, _ := os.ReadFile(path); string(stored) != drawn {
		t.Errorf("%s is stale; UPDATE=1 draws it anew", path)
	}
}

// drawTerminal turns text with ANSI colours into an SVG.
func drawTerminal(text string) string {
	const width, lineHeight, margin = 900, 18, 16
	styles := map[string]string{
		"1": `fill="#ffffff" font-weight="bold"`, "2": `fill="#8b949e"`, "36": `fill="#76e3ea"`,
		"31": `fill="#ff7b72"`, "32": `fill="#7ee787"`, "1;32": `fill="#7ee787" font-weight="bold"`,
		"1;31": `fill="#ff7b72" font-weight="bold"`, "1;33": `fill="#e3b341" font-weight="bold"`, "1;34": `fill="#79c0ff" font-weight="bold"`,
	}
	painted := regexp.MustCompile("\x1b\\[([0-9;]+)m(.*?)\x1b\\[0m")
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d">`+"\n", width, len(lines)*lineHeight+2*margin)
	svg.WriteString(`<rect width="100%" height="100%" rx="8" fill="#0d1117"/>` + "\n")
	svg.WriteString(`<g font-family="Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="13" fill="#c9d1d9">` + "\n")
	for i, line := range lines {
		// Some viewers collapse ordinary spaces, whatever xml:space says.
		line = painted.ReplaceAllStringFunc(strings.ReplaceAll(html.EscapeString(line), " ", "\u00a0"), func(span string) string {
			parts := painted.FindStringSubmatch(span)
			return "<tspan " + styles[parts[1]] + ">" + parts[2] + "</tspan>"
		})
		fmt.Fprintf(&svg, `<text x="%d" y="%d" xml:space="preserve">%s</text>`+"\n", margin, margin+(i+1)*lineHeight-4, line)
	}
	return svg.String() + "</g>\n</svg>\n"
}
