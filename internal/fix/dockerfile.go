package fix

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"landfall/internal/finding"
)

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
