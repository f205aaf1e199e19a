package predict

import (
	"cmp"
	"context"

	"landfall/internal/finding"
	"landfall/internal/node"
	"landfall/internal/predict/dryrun"
)

// Observed words the denials that made a container fail in a real run, under the
// rule of the first. again says that it was in the pod that replaces the first one.
func Observed(ctx context.Context, sandbox *node.Sandbox, process *node.Process, again bool, denials []*dryrun.Denial) finding.Finding {
	c := &container{Process: process, timeline: &timeline{ctx: ctx}, sandbox: sandbox}
	denials = outermost(denials)
	for _, d := range denials {
		d.Waived = true
		c.complete(d)
		d.Unknown = cmp.Or(d.Unknown, c.uncertainty(d))
	}
	c.again = again
	return c.finding(denials[0].Rule(), denials, denials[0])
}
