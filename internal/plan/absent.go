package plan

import (
	"fmt"
	"slices"

	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/placeholder"
)

// A Reference is a deployer's need of another object.
type Reference struct {
	ID manifest.ID
	At manifest.Position
	// Rule and Symptom are those of the finding if the object is absent.
	Rule    finding.Rule
	Symptom string
	// Used reports whether another object of the kind has a use of its own, and so was not the one meant. It may be nil.
	Used func(manifest.ID) bool
	// InTree is true for a kind that is seldom made in any other way than through the repository.
	InTree bool
}

// Require reports an object that the input lacks. That is an error only with evidence,
// since the cluster may hold what the repository does not. It is for Verify.
func (s *Site) Require(ref Reference) {
	id := ref.ID
	_, presence := s.Get(id)
	if presence == cluster.Present || id.Name == "" || id.Kind == "" || placeholder.In(id.Name) || placeholder.In(id.Namespace) {
		return
	}
	found := finding.Finding{
		Rule: ref.Rule, Severity: finding.Error, Object: s.about.Ref(), Key: id.Ref(), At: ref.At, Label: "nothing defines this", Symptom: ref.Symptom,
		Message: fmt.Sprintf("%s will not be deployed: there is no %s", s.about.Name(), id.Ref()),
		Fix:     "correct the name, or add the " + id.Kind,
	}
	home := s.holder.Cluster
	switch meant, isSlip := s.meant(ref); {
	case isSlip:
		found.Because = []manifest.Note{{At: meant.Nearest("metadata", "name"), Text: "the input has " + meant.Ref()}}
		found.Fix, found.Edits = "name "+meant.Name(), s.retyped(ref.At, id.Name, meant.Name())
		if meant.Name() == id.Name {
			found.Fix, found.Edits = "put both in one namespace", nil
			if id.Group != "" { // a reference to a ConfigMap or a Secret has no namespace of its own
				found.Fix = "give the reference the namespace " + meant.Namespace() + ", or move one of the two"
			}
		}
		if home.gaps && meant.Name() == id.Name {
			found = found.Doubted(manifest.Note{Text: "a root of its cluster was not followed, and may hold another"})
		}
		s.Report(found)
	case presence == cluster.Absent:
		found.Because = []manifest.Note{{Text: "neither the input nor the cluster's snapshot has it"}}
		s.Report(found)
	// What one waits for is hardly ever declared in another repository.
	case ref.Rule == finding.DependencyBroken, ref.InTree && !home.gaps && (!home.open || len(s.graph.clusters) == 1):
		doubted := found.Doubted(manifest.Note{Text: "no root of its cluster has it, so only one that was made by hand would do"})
		doubted.Needs = &finding.Need{ID: id, IfAbsent: found}
		s.Report(doubted)
	default:
		s.unchecked = append(s.unchecked, finding.Unchecked{
			Object: s.about.Ref(), At: ref.At, Reason: "the cluster must already have " + id.Ref(), Needs: &finding.Need{ID: id, IfAbsent: found},
		})
	}
}

// retyped returns the edit that gives another text to the field at a position, if the deployer's object has it there.
func (s *Site) retyped(at manifest.Position, text, meant string) []finding.Edit {
	path, ok := s.about.PathTo(func(node *manifest.Node) bool { return node.At == at && node.Text == text })
	if !ok || text == meant {
		return nil
	}
	return []finding.Edit{{Path: path, Action: finding.Set, Value: meant}}
}

// meant returns an object that a reference is a slip for: one of a like name, or of its name in another namespace.
func (s *Site) meant(ref Reference) (manifest.Object, bool) {
	id, own := ref.ID, s.about.ID(s.holder.member.Namespace)
	all := s.holder.Cluster.state.All(id.Group, id.Kind)
	i := slices.IndexFunc(all, func(object manifest.Object) bool {
		other := object.ID("")
		sameNamespace := other.Namespace == id.Namespace || other.Namespace == "" || id.Namespace == ""
		isLike := other.Name == id.Name || sameNamespace && manifest.IsSlip(other.Name, id.Name)
		return isLike && other != own && (ref.Used == nil || !ref.Used(other))
	})
	if i < 0 {
		return manifest.Object{}, false
	}
	return all[i], true
}
