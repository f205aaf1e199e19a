package deploy

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"landfall/internal/cluster/kube"
)

// each does work for all values in parallel. After an error it starts no more,
// but lets those in flight end, so that their outcome is known.
func each[T any](ctx context.Context, values []T, work func(T) error) error {
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(kube.Parallelism)
	for _, value := range values {
		group.Go(func() error {
			if err := stopped.Err(); err != nil {
				return err
			}
			return work(value)
		})
	}
	return group.Wait()
}

// gather is each for work that has results, which it joins in the order of values.
func gather[T, R any](ctx context.Context, values []T, work func(T) ([]R, error)) ([]R, error) {
	results := make([][]R, len(values))
	indexes := make([]int, len(values))
	for i := range indexes {
		indexes[i] = i
	}
	err := each(ctx, indexes, func(i int) (err error) {
		results[i], err = work(values[i])
		return err
	})
	return slices.Concat(results...), err
}
