package plan

import (
	"context"
	"fmt"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/secret"
)

// Masked returns a Planner for a second render of the same input, with placeholders for all that this one
// has decrypted. A field that differs between the two is secret, however a chart has changed it.
func (p *Planner) Masked() *Planner {
	options := p.options
	options.Render.Secrets = options.Render.Secrets.Masked()
	masked := New(options)
	masked.lasting, masked.present, masked.isTwin = p.lasting, p.present, true
	if p.options.Render.Secrets.Mode() == secret.Mask { // only look-ups differ
		masked.renderer, masked.memo = p.renderer, p.memo
	}
	return masked
}

// hideDerived tells Options.Hide of the texts that were made of secret values.
func (p *Planner) hideDerived(ctx context.Context, paths []string, plan *Plan) error {
	secrets := p.options.Render.Secrets
	var keys map[string]bool
	var inFiles []*manifest.Node
	if p.options.HidesPlainSecrets {
		keys, inFiles = plan.secretsOfCharts()
	}
	if p.options.Hide == nil || !secrets.Used() && !p.readsPlainSecret.Load() && len(keys)+len(inFiles) == 0 {
		return nil
	}
	masked := p.Masked()
	masked.secretKeys = keys
	if len(inFiles) > 0 {
		masked = masked.WithEdits(withoutValues(p.Files(), inFiles))
	}
	twin, err := masked.make(ctx, paths)
	if err != nil {
		return fmt.Errorf("cannot tell which values are secret, since the render fails with them masked: %w", err)
	}
	public := map[string]bool{}
	twin.eachLine(func(line string) { public[line] = true })
	plan.eachLine(func(line string) {
		if !public[line] {
			p.options.Hide(line)
		}
	})
	return nil
}

// eachLine visits the lines of all strings, except in Secrets, whose values no stage reports.
func (p *Plan) eachLine(visit func(line string)) {
	for _, unit := range p.context {
		for _, object := range unit.Objects {
			if object.Kind() == "Secret" {
				continue
			}
			object.Find(func(node *manifest.Node) bool {
				if node.Kind == manifest.String {
					for line := range strings.SplitSeq(node.Text, "\n") {
						visit(line)
					}
				}
				return false
			})
		}
	}
}
