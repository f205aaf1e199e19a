package links

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
)

// mostCompared bounds the objects of one kind and namespace that an absent name is compared with, which keeps the time linear.
const mostCompared = 500

// An evidence completes the finding of an absent object, if it shows that the input was meant to have it.
type evidence func(*Unit, reference, *finding.Finding) bool

// reportAbsent is for an object that nothing is seen to have.
func (u *Unit) reportAbsent(r *Report, ref reference) {
	if ref.from.isPod && ref.kind == account && u.unit.View.Complete(ref.id.Kind, ref.id.Namespace) || u.isReported(ref) {
		return // admission refuses the pod
	}
	found := absence(ref)
	mayBeMade := ref.need != deployers && isMadeByControllers(ref.kind) && u.mayBeMade(ref.id.Name)
	proofs := []evidence{(*Unit).lostItsHash, (*Unit).wasRenamed, (*Unit).isUnlisted, (*Unit).isSlip, (*Unit).isElsewhere, (*Unit).isOfOtherKind, (*Unit).hasStandIn}
	if mayBeMade {
		proofs = proofs[:1]
	} else if ref.from.isPod && ref.kind == account {
		proofs = []evidence{(*Unit).isUnlisted, (*Unit).isElsewhere} // admission knows the slips
	}
	for _, proves := range proofs {
		if proves(u, ref, &found) {
			r.Findings = append(r.Findings, found)
			return
		}
	}
	need := finding.Need{ID: ref.id, IfAbsent: found}
	switch {
	case mayBeMade || ref.need == deployers || u.mayBeOwned(ref):
	case (ref.id.Namespace != "" || ref.kind.isClusterWide() || ref.from.isPod) && u.unit.View.Complete(ref.id.Kind, u.orOwn(ref.id.Namespace)) && ref.paths != "subjects.*.name":
		found.Because = []manifest.Note{remark("neither the input nor the cluster's snapshot has it")}
		r.Findings = append(r.Findings, found)
	case ref.need == quiet:
		r.Needs = append(r.Needs, need)
	default:
		shown := ref.id
		if !ref.kind.isClusterWide() {
			shown.Namespace = u.orOwn(shown.Namespace)
		}
		r.Unchecked = append(r.Unchecked, finding.Unchecked{
			Object: ref.from.Subject.Object, At: ref.field.At, Reason: "the cluster must already have " + shown.Ref(), Needs: &need,
		})
	}
}

func (u *Unit) orOwn(namespace string) string {
	if namespace == "" {
		return u.unit.Namespace
	}
	return namespace
}

func isMadeByControllers(k kind) bool {
	group, _ := k.split()
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") || group == "cert-manager.io"
}

// isReported reports whether a deployer has found evidence of its own.
func (u *Unit) isReported(ref reference) bool {
	return ref.need == deployers && slices.ContainsFunc(u.unit.Findings, func(found finding.Finding) bool { return found.At == ref.field.At && found.Needs == nil })
}

func absence(ref reference) finding.Finding {
	where := ""
	if ref.id.Namespace != "" {
		where = " in namespace " + ref.id.Namespace
	}
	found := ref.from.finding(finding.MissingReference, ref.field.At, ref.id.Kind+"/"+ref.id.Name,
		fmt.Sprintf("%s: there is no %s %s%s", ref.outcome, ref.id.Kind, ref.id.Name, where))
	found.Label, found.Fix = "nothing defines this", "add it to the input, or create it in the cluster first"
	found.Symptom = fmt.Sprintf("%s %q not found", strings.ToLower(ref.id.Kind), ref.id.Name)
	if ref.need == deployers {
		found.Rule, found.Key = finding.SourceMissing, ref.id.Ref()
	}
	if ref.from.isPod {
		found.Label = "waits for this for ever"
	}
	return found
}

// alike returns the unit's objects of a reference's kind in a namespace.
func (u *Unit) alike(ref reference, namespace string) []*item {
	return u.own.alike(ref.kind, namespace)
}

func (v *inventory) alike(k kind, namespace string) []*item {
	all := v.find(k.id(namespace, ""))
	all = all[:min(len(all), mostCompared)]
	if unplaced := v.index[k.id("", "")]; namespace != "" && len(all) > 0 && all[0].id.Namespace != "" {
		all = slices.Concat(all, unplaced[:min(len(unplaced), mostCompared)])
	}
	return all
}

// isNamed reports whether a field of the table names an item. An account that pods use may still lack its binding.
func (u *Unit) isNamed(one *item, ref reference) bool {
	return slices.ContainsFunc(u.certain(), func(v *inventory) bool {
		rows := v.used.find(one.id)
		return len(rows) > 0 && (one.kind != account || ref.from.isPod || slices.Contains(rows, ref.row))
	})
}

// isUnused reports whether nothing shows that an item has a use of its own.
func (u *Unit) isUnused(one *item, ref reference) bool {
	name := one.id.Name
	isSpokenOf := slices.ContainsFunc([]*contents{u.own.contents, u.tree.contentsOf(one.unit)}, func(c *contents) bool { return c.words()[name] || c.foreign[name] })
	return !u.isNamed(one, ref) && (!one.kind.holdsData() || !isSpokenOf && (one.made || !isForController(one.Object)))
}

// ofKin returns the items of an ID in the unit, the unit that declares it and those that it declares. Under
// Flux a release has its Secrets and its routes in the unit above it.
func (u *Unit) ofKin(id manifest.ID) []*item {
	items := u.own.find(id)
	for _, v := range u.certain()[1:] {
		all := v.find(id)
		for _, one := range all[:min(len(all), mostCompared)] {
			if isRelease(one.unit) && one.unit.Parent == u.unit || isRelease(u.unit) && u.unit.Parent == one.unit {
				items = append(slices.Clip(items), one)
			}
		}
	}
	return items
}

func isRelease(unit *plan.Unit) bool { return unit.By.Is(helmRelease.split()) }

func (u *Unit) lostItsHash(ref reference, found *finding.Finding) bool {
	if ref.kind != configMap && ref.kind != secretKind {
		return false
	}
	for _, one := range slices.Concat(u.alike(ref, ref.id.Namespace), u.alike(ref, "")) {
		// One that others use in another namespace is theirs.
		isNear := one.id.Namespace == ref.id.Namespace && !u.mayBeMade(ref.id.Name)
		// A deployer that gives both objects their namespace lets kustomize match them.
		isOpenToDeployer := ref.need == deployers && ref.id.Namespace == "" && one.id.Namespace != ""
		if !isHashedName(one.id.Name, ref.id.Name) || isOpenToDeployer || !isNear && u.isNamed(one, ref) || u.own.words()[one.id.Name] {
			continue
		}
		found.Because = []manifest.Note{
			note(one.at, "the generator's %s is %s", ref.id.Kind, one.id.Ref()),
			remark("kustomize adds the hash only to fields that it knows, and only if both objects name the same namespace when it runs"),
		}
		found.Fix = "set the namespace in the kustomization, for both objects, and not in only one of them"
		if !ref.from.isPod {
			found.Fix = "name the field in a nameReference under configurations, or set disableNameSuffixHash"
		}
		if isGenerated := u.writtenName(one) != one.id.Name; isGenerated && !ref.from.isPod && ref.need != deployers && u.unit.By.Node == nil && u.unit.Recipe.Certainty == render.Found {
			*found = found.Doubted(remark("nothing is known to deploy this root, and one that includes it may name the field"))
		}
		return true
	}
	return false
}

// isHashedName reports whether name is base with the suffix that kustomize's generators add.
func isHashedName(name, base string) bool {
	hash, ok := strings.CutPrefix(name, base+"-")
	return ok && len(hash) == 10 && strings.Trim(hash, "2456789bcdfghkmt") == ""
}

// wasRenamed looks for an object that has the name in its file, and another once it is rendered.
func (u *Unit) wasRenamed(ref reference, found *finding.Finding) bool {
	for _, one := range u.alike(ref, ref.id.Namespace) {
		if one.made || one.at.File() == one.At.File() || !isOwnText(one.At) || u.writtenName(one) != ref.id.Name {
			continue
		}
		found.Because = []manifest.Note{note(one.at, "this renames it to %s, and kustomize does not follow the reference", one.id.Name)}
		found.Fix = "refer to " + one.id.Name + ", or keep the name"
		return true
	}
	return false
}

func (u *Unit) writtenName(one *item) string {
	file, err := u.tree.files.Open(one.At.File())
	if err != nil || one.At.Source.Chart != nil {
		return ""
	}
	documents, _ := file.Documents() // it has been rendered
	i, ok := slices.BinarySearchFunc(documents, one.At.Line, func(document *manifest.Node, line int) int { return document.At.Line - line })
	if !ok {
		return ""
	}
	return manifest.Object{Node: documents[i]}.Name()
}

func (u *Unit) isSlip(ref reference, found *finding.Finding) bool {
	candidates := u.alike(ref, ref.id.Namespace)
	if certain := u.certain(); len(certain) > 1 && (ref.id.Namespace != "" || ref.kind.isClusterWide()) {
		candidates = slices.Concat(candidates, certain[1].alike(ref.kind, ref.id.Namespace))
	}
	for _, one := range candidates {
		if manifest.IsSlip(one.id.Name, ref.id.Name) && u.isUnused(one, ref) && (one.kind != namespaceKind || !u.isInhabited(one.id.Name)) {
			found.Because = []manifest.Note{note(one.at, "the input has %s, which nothing uses", one.id.Name)}
			found.Fix = "refer to " + one.id.Name
			// fix has cures of its own for a pod, and grants a right only when it is told to.
			if !ref.from.isPod && ref.outcome != noGrant && ref.field.Text == ref.id.Name {
				found.Edits = retyped(ref.from.Object, ref.field, one.id.Name)
			}
			return true
		}
	}
	return false
}

func (u *Unit) isInhabited(namespace string) bool {
	return slices.ContainsFunc(u.certain(), func(v *inventory) bool { return v.inhabited[namespace] })
}

func (u *Unit) isElsewhere(ref reference, found *finding.Finding) bool {
	for _, one := range u.ofKin(ref.kind.id("", ref.id.Name)) {
		if !u.isUnused(one, ref) {
			continue
		}
		found.Because = []manifest.Note{note(one.at, "this one is in namespace %s, where nothing uses it", one.id.Namespace)}
		found.Fix = "put both objects in one namespace"
		if ref.holder.Get("namespace") != nil || ref.field.Key == "host" {
			found.Fix = "give the reference the namespace " + one.id.Namespace
			*found = found.Doubted(remark("another repository may have one in the namespace that is named"))
		}
		return true
	}
	return false
}

// isOfOtherKind tells a Role from a ClusterRole, an Issuer from a ClusterIssuer, and the like.
func (u *Unit) isOfOtherKind(ref reference, found *finding.Finding) bool {
	others := []string{"Cluster" + ref.id.Kind, strings.TrimPrefix(ref.id.Kind, "Cluster")}
	if ref.id.Group == "apps" {
		others = []string{"Deployment", "StatefulSet"}
	}
	for _, other := range others {
		for _, one := range u.ofKin(kindOf(ref.id.Group, other).id("", ref.id.Name)) {
			if other != ref.id.Kind && u.isUnused(one, ref) {
				found.Because = []manifest.Note{note(one.at, "the input has a %s of that name, which nothing uses", other)}
				found.Fix = "give the reference the kind " + other
				if written := ref.holder.Get("kind"); written != nil && ref.outcome != noGrant {
					found.Edits = retyped(ref.from.Object, written, other)
				}
				return true
			}
		}
	}
	return false
}

// hasStandIn looks for the one unused object of the kind that was written beside the reference.
func (u *Unit) hasStandIn(ref reference, found *finding.Finding) bool {
	if ref.kind.isClusterWide() && ref.kind != clusterRole || !isOwnText(ref.field.At) || u.unit.IsLoose() && ref.kind.holdsData() {
		return false
	}
	candidates := u.alike(ref, ref.id.Namespace)
	if len(candidates) == 0 && ref.need == deployers {
		candidates = u.alike(ref, "")
	}
	beside := slices.DeleteFunc(slices.Clone(candidates), func(one *item) bool {
		isFar := filepath.Dir(one.At.File()) != filepath.Dir(ref.from.At.File()) || ref.kind == account && one.At.File() != ref.from.At.File()
		return isFar || isHashedName(one.id.Name, ref.id.Name) || u.isNamed(one, ref) || !u.hasKeys(one, ref) && !u.isUnused(one, ref)
	})
	if len(beside) != 1 {
		return false
	}
	one := beside[0]
	isKin := areKin(one.id.Name, ref.id.Name)
	// Such an object has no use but through a reference.
	isInert := !ref.kind.holdsData() && ref.kind != service && ref.kind != clusterRole
	switch hasKeys := u.hasKeys(one, ref); {
	case hasKeys && (ref.kind == configMap || ref.need == deployers), isInert && isKin && !u.mayBeOwned(ref):
	case (hasKeys || isKin && ref.kind == configMap) && !u.mayBeOwned(ref):
		*found = found.Doubted(remark("only one that was made by hand would do"))
	default:
		return false
	}
	found.Because = append([]manifest.Note{note(one.at, "%s lies beside it, and nothing uses that", one.id.Ref())}, found.Because...)
	found.Fix = "refer to " + one.id.Name + ", or rename that"
	return true
}

// hasKeys reports whether a reference wants keys, and an item has them all.
func (u *Unit) hasKeys(one *item, ref reference) bool {
	keys, _ := u.keysOf(one)
	wanted := strings.Fields(ref.hint)
	for _, key := range slices.Concat(ref.keys, ref.subPaths) {
		wanted = append(wanted, key.Text)
	}
	return len(wanted) > 0 && !slices.ContainsFunc(wanted, func(key string) bool { return !slices.Contains(keys, key) })
}

// areKin is true of names that start alike, and share about half of the longer one's words.
func areKin(a, b string) bool {
	wordsA, wordsB := strings.Split(a, "-"), strings.Split(b, "-")
	longer := max(len(wordsA), len(wordsB))
	return wordsA[0] == wordsB[0] && 2*len(slices.DeleteFunc(wordsA, func(word string) bool { return !slices.Contains(wordsB, word) })) >= longer-1
}

func firstWord(name string) string {
	word, _, _ := strings.Cut(name, "-")
	return word
}

// checkNamespace follows an object to its namespace, and reports whether it has one.
func (u *Unit) checkNamespace(r *Report, one *item) bool {
	field := one.Get("metadata", "namespace")
	if namespaced, _ := u.unit.View.State().Scopes().Namespaced(one.Object); !namespaced || one.id.Namespace == "" || field == nil {
		return false
	}
	if ref, ok := namespaceRow.read(one.subject(), one.Get("metadata"), field, ""); ok && !u.unit.View.IsPromised(ref.id.Name) {
		u.follow(r, ref)
	}
	return true
}
