//go:build !race

// The race detector needs more memory than the cap.

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// doubling returns a tree in which each of 40 levels includes the one below it twice.
func doubling(bottom string) map[string]string {
	files := map[string]string{"0/kustomization.yaml": "resources: [all.yaml]", "0/all.yaml": bottom, "kustomization.yaml": "resources: [./40]"}
	for i := 1; i <= 40; i++ {
		files[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%da, ../%db]", i, i)
		for _, side := range []string{"a", "b"} {
			files[fmt.Sprint(i, side, "/kustomization.yaml")] = fmt.Sprintf("{resources: [../%d], namePrefix: %s}", i-1, side)
		}
	}
	return files
}

func chain(depth int) map[string]string {
	files := map[string]string{"kustomization.yaml": "resources: [./0]"}
	for i := range depth {
		files[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d]", i+1)
	}
	return files
}

func nested(depth int, inside string) string {
	return strings.Repeat("[", depth) + inside + strings.Repeat("]", depth)
}

// Each input would need far more than the caps if it were not refused.
func TestLimitsHoldUnderACapOnMemoryAndTime(t *testing.T) {
	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {a: b}"
	aliases := []string{"a0: &a0 [x, x]"}
	var replacements []string
	for i := range 60 {
		aliases = append(aliases, fmt.Sprintf("a%d: &a%d [*a%d, *a%d]", i+1, i+1, i, i))
		replacements = append(replacements, fmt.Sprintf("{source: {name: x, fieldPath: data}, targets: [{select: {}, fieldPaths: [data.c%d], options: {create: true}}]}", i))
	}
	oneFile := func(text string) map[string]string {
		return map[string]string{"kustomization.yaml": "resources: [all.yaml]", "all.yaml": text}
	}
	megabyte := strings.Repeat("x", 1<<20)
	manyObjects := func(field string) map[string]string {
		var objects strings.Builder
		for i := range 10_000 {
			fmt.Fprintf(&objects, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: x%d}}\n", i)
		}
		return map[string]string{"kustomization.yaml": "resources: [all.yaml]\n" + field, "all.yaml": objects.String()}
	}
	const tooMuch, tooManyEntries = "more than 1024 MiB of objects", "more than 5000000 fields and list items"
	for name, c := range map[string]struct {
		want  string
		files map[string]string
	}{
		"file size":      {"larger than 128 MiB", oneFile("")}, // made large below, with no disk behind it
		"commas":         {tooManyEntries, oneFile("[" + strings.Repeat("1,", 20<<20) + "]")},
		"dashes":         {tooManyEntries, oneFile(strings.Repeat(strings.Repeat("- ", 400)+"a\r", 50_000))},
		"nesting":        {"nested more than 500", oneFile(nested(9000, ""))},
		"aliases":        {"aliases expand", oneFile(strings.Join(aliases, "\n"))},
		"depth of bases": {"bases are nested more than", chain(300)},
		"objects":        {"more than 100000 objects", doubling(object + "}")},
		"large base":     {tooMuch, doubling(object + ", text: " + megabyte + "}")},
		"indentation":    {tooMuch, map[string]string{"all.yaml": object + ", x: " + nested(490, strings.Repeat("1,", 1_200_000)) + "}"}},
		"prefix":         {tooMuch, manyObjects("namePrefix: " + megabyte)},
		"patch":          {tooMuch, manyObjects("patches: [{target: {}, patch: '- {op: add, path: /a, value: " + megabyte + "}'}]")},
		"replacements": {"the replacement writes more", map[string]string{
			"kustomization.yaml": "resources: [all.yaml]\nreplacements: [" + strings.Join(replacements, ",") + "]", "all.yaml": object + "}"}},
		"vars": {"vars write more", map[string]string{
			"kustomization.yaml": "resources: [all.yaml]\nvars: [{name: A, objref: {apiVersion: v1, kind: Pod, name: x}, fieldref: {fieldPath: text}}]",
			"all.yaml":           "{apiVersion: v1, kind: Pod, metadata: {name: x, labels: {a: '" + strings.Repeat("$(A)", 1<<14) + "'}}, text: " + megabyte + "}"}},
	} {
		t.Run(name, func(t *testing.T) {
			files, want := c.files, c.want
			dir := t.TempDir()
			for name, text := range files {
				path := filepath.Join(dir, name)
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if text, ok := files["all.yaml"]; ok && text == "" {
				if err := os.Truncate(filepath.Join(dir, "all.yaml"), 64<<30); err != nil {
					t.Skip(err)
				}
			}
			if files["kustomization.yaml"] == "" {
				dir = filepath.Join(dir, "all.yaml")
			}
			var stdout, stderr bytes.Buffer
			capped := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -d 3000000 && ulimit -t 60 && exec landfall build "$0"`, dir)
			capped.Stdout, capped.Stderr = &stdout, &stderr
			if err := capped.Run(); capped.ProcessState.ExitCode() != 1 || stdout.Len() > 0 || !strings.Contains(stderr.String(), want) {
				t.Errorf("%v, with %d bytes of output and this message:\n%.600s", err, stdout.Len(), &stderr)
			}
		})
	}
}
