package render

import (
	"context"
	"errors"
)

// ChartOptions apply to a chart that is itself a target.
type ChartOptions struct{}

func (r *Renderer) renderChart(context.Context, Target) (Result, error) {
	return Result{}, errors.ErrUnsupported
}
