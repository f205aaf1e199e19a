package deploy

import (
	"context"
	"errors"
	"slices"
	"sync"

	"landfall/internal/check"
	"landfall/internal/compare"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/parallel"
)

// CheckAndDryRun does both at once, since neither changes anything. The error says why the
// plan must not be applied. The result is nil if the check has nothing to add to that.
func (p *Plan) CheckAndDryRun(ctx context.Context, options check.Options) (*check.Result, error) {
	objects := p.Objects()
	if len(objects) == 0 {
		return nil, p.DryRun(ctx)
	}
	var (
		checking sync.WaitGroup
		result   *check.Result
		checkErr error
	)
	checking.Go(func() {
		defer parallel.Recover(&checkErr)
		result, checkErr = check.New(options).Objects(ctx, objects)
	})
	err := p.DryRun(ctx)
	checking.Wait()
	switch {
	case err != nil && !errors.Is(err, ErrRefused):
		return nil, err // and the check has most likely met the same fault
	case checkErr != nil:
		return nil, &manifest.Error{Message: "cannot check: " + p.Redact(checkErr.Error()), Hint: "--skip-check deploys without checking"}
	case err == nil && p.Unverified() == 0:
		result = withBarePodsAdmitted(result)
	}
	if result.Failed() {
		return result, &manifest.Error{Message: "the check found that this will fail", Hint: "fix the errors above, or deploy anyway with --skip-check"}
	}
	return result, err
}

// withBarePodsAdmitted is for a dry run that took all objects. Whether a bare
// Pod is admitted depends on who the user is, which only its dry run knows.
func withBarePodsAdmitted(result *check.Result) *check.Result {
	admitted := new(*result)
	admitted.Findings = slices.DeleteFunc(slices.Clone(result.Findings), func(found check.Finding) bool {
		return found.Rule == finding.Refused && found.Pod != nil && found.Pod.Workload.Owner.Is("", "Pod")
	})
	return admitted
}

// IdentityChanges lists the containers that would run as someone else. It is
// not complete if an image could not be read. DryRun must have been called.
func (p *Plan) IdentityChanges(ctx context.Context, options check.Options) (changes []check.Change, complete bool, err error) {
	before, after, err := p.Versions()
	if err != nil {
		return nil, false, err
	}
	options.StopAfter = check.Processes
	checker := check.New(options)
	was, err := checker.Objects(ctx, before)
	if err != nil {
		return nil, false, err
	}
	becomes, err := checker.Objects(ctx, after)
	if err != nil {
		return nil, false, err
	}
	changes = compare.Identities(was, becomes)
	for i := range changes {
		changes[i].Text = p.HideDecrypted(changes[i].Text)
	}
	return changes, !becomes.Incomplete(), nil
}

// HideDecrypted covers what a check may quote of a field that a chart derived from a decrypted value.
func (p *Plan) HideDecrypted(text string) string {
	if !p.decrypted {
		return text
	}
	return p.Redact(text)
}
