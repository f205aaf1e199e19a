package fix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/finding"
)

// advise says what would help where the search found nothing that it may do.
func (s *search) advise(ctx context.Context) (Remedy, error) {
	remedy := s.goal.remedy(nil)
	pending := s.pending(s.start)
	for _, p := range pending {
		remedy.Dockerfile = append(remedy.Dockerfile, dockerfileLines(newTarget(ctx, s.start, p))...)
	}
	remedy.Dockerfile = slices.Compact(remedy.Dockerfile)
	// Root is suggested last, as it would be taken last.
	for _, root := range []bool{false, true} {
		if root == s.allowRoot && s.editPolicy {
			continue
		}
		wider := &search{fixer: s.fixer, goal: s.goal, start: s.start, editPolicy: true, allowRoot: root}
		best, err := wider.run(ctx)
		if best != nil || err != nil {
			if best != nil {
				remedy.Steps = merged(best.steps)
			}
			return remedy, err
		}
		s.request = cmp.Or(s.request, wider.request)
	}
	if s.request != nil {
		remedy.Steps = merged(*s.request)
	}
	remedy.Obstacles = s.obstacles
	return remedy, nil
}

// dockerfileLines returns what cures a problem in the image itself.
func dockerfileLines(t *target) []string {
	if t.process == nil {
		return nil
	}
	d := t.denial
	switch {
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
	case d.Operation == finding.OpExecute || d.Operation == finding.OpEnter || d.Operation == finding.OpRead:
		return []string{run("chmod a+rx %s", d.Obstacle.Path)}
	case strings.Count(d.Obstacle.Path, "/") > 1 && !d.MakesFolder:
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
