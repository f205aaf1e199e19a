package check

import (
	"context"
	"fmt"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/secret"
)

// hideDerived tells Options.Hide of the texts that were made of decrypted values.
// A chart may have changed them past recognition, so they are found as what a masked render lacks.
func (c *Checker) hideDerived(ctx context.Context, paths []string, roots []*Root) error {
	secrets := c.options.Render.Secrets
	if c.options.Hide == nil || secrets.Mode() == secret.Mask || !secrets.Used() {
		return nil
	}
	masked := *c
	masked.options.Render.Secrets = secrets.Masked()
	twins, err := masked.renderTree(ctx, paths)
	if err != nil {
		return fmt.Errorf("cannot tell which values are secret, since the render fails with them masked: %w", err)
	}
	public := map[string]bool{}
	eachLine(allObjects(twins), func(line string) { public[line] = true })
	eachLine(allObjects(roots), func(line string) {
		if !public[line] {
			c.options.Hide(line)
		}
	})
	return nil
}

// eachLine visits the lines of all strings, except in Secrets, whose values no stage reports.
func eachLine(objects []manifest.Object, visit func(line string)) {
	for _, object := range objects {
		if object.Kind() == "Secret" {
			continue
		}
		object.Rewrite(func(node *manifest.Node) *manifest.Node {
			if node.Kind == manifest.String {
				for line := range strings.SplitSeq(node.Text, "\n") {
					visit(line)
				}
			}
			return node
		})
	}
}
