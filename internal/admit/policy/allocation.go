package policy

import (
	"errors"
	"fmt"
	"strings"

	"landfall/internal/manifest"
)

// The annotations in which OpenShift records what it gave a namespace.
const (
	UIDRangeAnnotation = "openshift.io/sa.scc.uid-range"
	GroupsAnnotation   = "openshift.io/sa.scc.supplemental-groups"
	LevelAnnotation    = "openshift.io/sa.scc.mcs"
)

// Allocated is one of those annotations.
type Allocated struct {
	Given bool
	Value string
	// StandIn is true for a made-up value, where the real one is not known.
	StandIn bool
	// Note tells the user where the value is from.
	Note manifest.Note
}

// Allocation is a namespace's ids and SELinux level.
type Allocation struct {
	Namespace         string
	UIDs, Groups, MCS Allocated
}

// Missing returns the server's complaint about a namespace that lacks an annotation.
func (a Allocation) Missing() error {
	absent := UIDRangeAnnotation
	if a.UIDs.Given {
		absent = LevelAnnotation
		if a.MCS.Given {
			return nil
		}
	}
	return fmt.Errorf("error fetching namespace %q: unable to find annotation %s", a.Namespace, absent)
}

// In returns the SCC with the namespace's values where it has none of its own.
// The error is in the server's words.
func (p *Policy) In(a Allocation) (*Policy, error) {
	bound := *p
	unable := func(what string, cause error) error {
		return fmt.Errorf("unable to find pre-allocated %s annotation for namespace %s while trying to configure SCC %s: %w", what, a.Namespace, p.Name(), cause)
	}
	if p.user.strategy == mustRunAsRange && p.userBound("uidRangeMin") == nil && p.userBound("uidRangeMax") == nil {
		uids, err := a.uids()
		if err != nil {
			return nil, unable("uid", err)
		}
		bound.user.ranges, bound.user.source = []Range{uids}, a.UIDs
	}
	if p.seLinux != nil && p.seLinux.Level == "" {
		if a.MCS.Value == "" {
			return nil, unable("mcs", emptyAnnotation(LevelAnnotation))
		}
		options := *p.seLinux
		options.Level = a.MCS.Value
		bound.seLinux, bound.levelSource = &options, a.MCS
	}
	for _, rule := range []*idRule{&bound.fsGroup, &bound.supplementalGroups} {
		if rule.strategy != mustRunAs || len(rule.ranges) > 0 {
			continue
		}
		var err error
		rule.ranges, rule.source, err = a.groups()
		if err != nil {
			return nil, unable("group", err)
		}
		if rule == &bound.fsGroup {
			rule.ranges = []Range{{rule.ranges[0].Min, rule.ranges[0].Min}}
		}
	}
	if bound.user.fills() && len(bound.user.ranges) == 0 {
		return nil, fmt.Errorf("error creating provider for SCC %s in namespace %s: %s", p.Name(), a.Namespace, p.userGap())
	}
	return &bound, nil
}

func (p *Policy) userBound(name string) *manifest.Node {
	if bound := p.get("runAsUser").Get(name); !bound.IsNull() {
		return bound
	}
	return nil
}

func (p *Policy) userGap() string {
	switch {
	case p.user.strategy == mustRunAs:
		return "MustRunAs requires a UID"
	case p.userBound("uidRangeMin") == nil:
		return "MustRunAsRange requires a UIDRangeMin"
	}
	return "MustRunAsRange requires a UIDRangeMax"
}

func emptyAnnotation(name string) error {
	return fmt.Errorf("found annotation %s but it was empty", name)
}

func (a Allocation) uids() (Range, error) {
	if a.UIDs.Value == "" {
		return Range{}, emptyAnnotation(UIDRangeAnnotation)
	}
	return parseBlock(a.UIDs.Value)
}

func (a Allocation) groups() ([]Range, Allocated, error) {
	source := a.Groups
	if !source.Given {
		source = a.UIDs
	}
	if source.Value == "" {
		return nil, source, errors.New("unable to find groups using " + GroupsAnnotation + " and " + UIDRangeAnnotation + " annotations")
	}
	var ranges []Range
	for text := range strings.SplitSeq(source.Value, ",") {
		block, err := parseBlock(text)
		if err != nil {
			return nil, source, err
		}
		ranges = append(ranges, block)
	}
	return ranges, source, nil
}

// parseBlock reads START/SIZE or START-END. The server's errors are those of Sscanf.
func parseBlock(text string) (Range, error) {
	var start, second uint32
	if strings.Contains(text, "/") {
		_, err := fmt.Sscanf(text, "%d/%d", &start, &second)
		return Range{int64(start), int64(start + second - 1)}, err
	}
	_, err := fmt.Sscanf(text, "%d-%d", &start, &second)
	return Range{int64(start), int64(second)}, err
}
