package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
)

// Render renders the roots that paths name, and repeats that as Input needs.
// It also returns what the render warned of. A render that is not whole is an
// error, as pruning would take what is missing for removed.
func Render(ctx context.Context, options render.Options, paths []string) (input Input, notices []manifest.Note, err error) {
	result, err := renderPaths(ctx, options, paths)
	if err != nil {
		return Input{}, nil, err
	}
	if err := vet(result); err != nil {
		return Input{}, nil, err
	}
	notices = result.Remarks()
	input = Input{Objects: result.Objects, Decrypted: options.Secrets.Used()}
	if slices.ContainsFunc(result.Objects, func(o manifest.Object) bool { return mayBeMadeUp(o.Node) }) {
		again, err := renderPaths(ctx, options, paths)
		if err != nil {
			return Input{}, nil, err
		}
		input.Again = again.Objects
	}
	if input.Decrypted {
		options.Secrets = options.Secrets.Masked()
		masked, err := renderPaths(ctx, options, paths)
		if err != nil {
			notices = append(notices, manifest.Note{Text: "the input does not render with placeholders for its decrypted values, so every value is taken for secret"})
		}
		input.Masked = masked.Objects
	}
	return input, notices, ctx.Err()
}

func renderPaths(ctx context.Context, options render.Options, paths []string) (render.Result, error) {
	var all render.Result
	renderer := render.New(options)
	for _, path := range paths {
		targets, err := renderer.Find(path)
		if err != nil {
			return render.Result{}, err
		}
		if len(targets) > 1 {
			return render.Result{}, severalRoots(path, targets)
		}
		for _, target := range targets {
			result, err := renderer.Render(ctx, target)
			if err != nil {
				return render.Result{}, err
			}
			all.Objects, all.Notices = append(all.Objects, result.Objects...), append(all.Notices, result.Notices...)
			all.Findings, all.Unchecked = append(all.Findings, result.Findings...), append(all.Unchecked, result.Unchecked...)
		}
	}
	return all, nil
}

func severalRoots(path string, targets []render.Target) error {
	const shown = 3
	var names []string
	for _, target := range targets[:min(len(targets), shown)] {
		names = append(names, target.Path)
	}
	return &manifest.Error{
		Message: fmt.Sprintf("%s holds %d roots, which may be meant for different clusters", path, len(targets)),
		Hint:    "name each one to deploy, such as " + strings.Join(names, " or "),
	}
}

func vet(result render.Result) error {
	for _, missing := range result.Unchecked {
		if missing.Blocking {
			return &manifest.Error{At: missing.At, Object: missing.Object, Message: "the render is incomplete: " + missing.Reason}
		}
	}
	for _, found := range result.Findings {
		if found.Severity == finding.Error {
			return &manifest.Error{At: found.At, Object: found.Object, Message: found.Message, Notes: found.Because, Hint: found.Fix}
		}
	}
	return nil
}

// mayBeMadeUp reports whether any part of a tree comes from a chart that makes up values.
func mayBeMadeUp(node *manifest.Node) bool {
	if source := node.At.Source; source != nil && source.Chart != nil && source.Chart.Random {
		return true
	}
	return slices.ContainsFunc(node.Children, mayBeMadeUp)
}
