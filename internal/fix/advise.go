package fix

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/finding"
	"landfall/internal/manifest"
)

// solve returns the best attempt that the user allows, or else says what would help.
// Root is looked at only where nothing else works.
func (s *search) solve(ctx context.Context) (*attempt, Remedy, error) {
	best, err := s.run(ctx)
	if best != nil || err != nil || s.goal.severity == finding.Warning {
		return best, Remedy{}, err
	}
	if s.withheld && s.AllowRoot {
		s.allowRoot, s.withheld = true, false
		if best, err = s.run(ctx); best != nil || err != nil {
			return best, Remedy{}, err
		}
	}
	advice := s.goal.remedy(nil)
	if s.pending(s.start)[0].Rule == finding.Refused {
		advice.Obstacles = slices.Clip(s.obstacles) // why the pod cannot just meet its policy
	}
	if s.withheld {
		s.editPolicy, s.allowRoot = true, true
		if best, err = s.run(ctx); err != nil {
			return nil, advice, err
		}
	}
	needsRoot := best != nil && slices.ContainsFunc(best.steps, func(s step) bool { return s.root })
	switch {
	case best != nil && (s.request == nil || !needsRoot):
		if advice.Steps = merged(best.steps); needsRoot {
			advice.Obstacles = s.obstacles // those of the cures that need less than root
		}
	case s.request != nil:
		advice.Steps = merged(s.request)
	default:
		advice.Obstacles = s.obstacles
	}
	if advice.Dockerfile = s.imageCure(ctx); advice.isEmpty() {
		advice.Obstacles = []*manifest.Error{s.newTarget(ctx, s.start, s.pending(s.start)[0]).whyIncurable()}
	}
	return nil, advice, nil
}

func (r Remedy) isEmpty() bool { return len(r.Steps)+len(r.Dockerfile)+len(r.Obstacles) == 0 }

// whyIncurable is the last word on a problem, so that none is passed over in silence.
func (t *target) whyIncurable() *manifest.Error {
	for _, v := range t.pod.Verdict.Violations {
		if why := t.whyKept(v); why != "" {
			if t.pod.Verdict.LacksGrant {
				why += "; no policy that fix may grant admits the pod as it is"
			}
			return manifest.Errorf(t.workload.At(v.Path...), "%s", why)
		}
	}
	if t.Fix == "" {
		return manifest.Errorf(t.At, "fix knows no edit for this: %s", t.Message)
	}
	return manifest.Errorf(t.At, "fix knows no edit for this: %s; by hand, %s", t.Message, t.Fix)
}

// imageCure returns the Dockerfile lines that reach the goal, or nil if a problem would remain.
func (s *search) imageCure(ctx context.Context) []string {
	var all []string
	for _, p := range s.pending(s.start) {
		lines := dockerfileLines(s.newTarget(ctx, s.start, p))
		if lines == nil {
			return nil
		}
		all = append(all, lines...)
	}
	return slices.Compact(all)
}

// dockerfileLines returns what cures a problem in the image itself.
func dockerfileLines(t *target) []string {
	if t.process == nil {
		return nil
	}
	d := t.denial
	_, named := userInManifest(t.pod, t.container.Name)
	switch {
	case named && t.Rule == finding.RootForbidden:
		return nil // runAsUser wins over the image
	case t.Rule == finding.RootForbidden || t.Rule == finding.UserUnknown:
		return []string{fmt.Sprintf("USER %d", nonRootUID)}
	case t.Rule == finding.UserUnverifiable && t.process.User.Known:
		return []string{fmt.Sprintf("USER %d", t.process.User.Value)}
	case d.Operation == finding.OpLookUpUser && t.userIsAssigned():
		return []string{"# The cluster picks the uid, so the entry script must add its line.", "RUN chmod g=u /etc/passwd"}
	case d.Operation == finding.OpLookUpUser:
		return []string{fmt.Sprintf("RUN echo 'app:x:%d:%d::/tmp:/bin/sh' >>/etc/passwd", d.UID, d.GID)}
	case d.Obstacle == nil || d.Volume != "" || d.Errno != finding.EACCES:
		return nil
	}
	share := fmt.Sprintf("chgrp -R %d %%[1]s && chmod -R g=u %%[1]s", d.GID)
	switch {
	case d.Operation == finding.OpExecute:
		return []string{run("chmod a+rx %s", d.Obstacle.Path)}
	case d.Operation == finding.OpEnter || d.Operation == finding.OpRead, strings.Count(d.Obstacle.Path, "/") > 1 && !d.MakesFolder:
		return []string{run(share, d.Obstacle.Path)}
	case d.Path == "/":
		return nil
	case d.MakesFolder:
		return []string{run("mkdir -p %[1]s && "+share, d.Path)}
	}
	// A folder such as /etc is too much to give away for one file.
	return []string{run("touch %[1]s && "+share, d.Path)}
}

func (t *target) userIsAssigned() bool {
	_, assigned := t.pod.Verdict.Default(t.container.Name, "runAsUser")
	return assigned
}

// run returns a RUN line. The path comes from an image, so it is quoted.
func run(command, path string) string {
	quoted, err := syntax.Quote(path, syntax.LangPOSIX)
	if err != nil {
		quoted = "PATH"
	}
	return "RUN " + fmt.Sprintf(command, quoted)
}
