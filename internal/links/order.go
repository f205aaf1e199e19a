package links

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/workload"
)

const (
	helmHook, helmWeight = "helm.sh/hook", "helm.sh/hook-weight"
	argoHook, argoWave   = "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-wave"
)

// The phases of a first install.
const (
	before = iota - 1
	during
	after
)

// A turn is when a deployer makes an object. It waits for each turn to end before it starts the next.
type turn struct {
	phase, wave int
	at          manifest.Position
	text        string
}

func (t turn) precedes(other turn) bool {
	return cmp.Or(cmp.Compare(t.phase, other.phase), cmp.Compare(t.wave, other.wave)) < 0
}

func isByArgo(unit *plan.Unit) bool { return unit.By.Group() == "argoproj.io" }

func isByHelm(unit *plan.Unit) bool {
	return !isByArgo(unit) && (unit.Kind == render.Release || unit.Kind == render.Chart)
}

// turnOf returns false for an object that a first install does not make, or whose turn is not known.
func turnOf(object manifest.Object, unit *plan.Unit) (turn, bool) {
	annotations := object.Get("metadata", "annotations")
	hook, wave := annotations.Get(helmHook), annotations.Get(helmWeight)
	phases := map[string]int{"pre-install": before, "post-install": after}
	switch {
	case isByHelm(unit):
		if hook == nil {
			wave = nil
		}
	case isByArgo(unit):
		phases["pre-upgrade"], phases["post-upgrade"] = before, after
		fallthrough
	case unit.By.Node == nil:
		phases["PreSync"], phases["Sync"], phases["PostSync"] = before, during, after
		if !isByArgo(unit) {
			hook, wave = nil, nil
		}
		hook, wave = cmp.Or(annotations.Get(argoHook), hook), cmp.Or(annotations.Get(argoWave), wave)
	default:
		return turn{}, false
	}
	t := turn{at: object.Nearest("metadata", "name"), text: "an ordinary object"}
	if hook != nil {
		events := wordsOf(hook)
		events = slices.DeleteFunc(events, func(event string) bool { _, runs := phases[event]; return !runs })
		if len(events) == 0 {
			return t, false
		}
		first := slices.MinFunc(events, func(a, b string) int { return phases[a] - phases[b] })
		t.phase, t.at, t.text = phases[first], hook.At, "a "+first+" hook"
	}
	if wave == nil {
		return t, true
	}
	number, err := strconv.Atoi(strings.TrimSpace(wave.Text))
	t.wave, t.at, t.text = number, wave.At, fmt.Sprintf("%s with %s %d", t.text, wave.Key[strings.LastIndex(wave.Key, "-")+1:], number)
	return t, err == nil
}

// isThereAlready reports whether an object comes from somewhere else than the unit.
func (u *Unit) isThereAlready(id manifest.ID) bool {
	return u.unit.View.IsStored(id) || slices.ContainsFunc(u.certain()[1:], func(v *inventory) bool {
		return slices.ContainsFunc(v.find(id), func(one *item) bool { return one.unit != u.unit })
	})
}

// checkOrder reports an object that its deployer waits for, while what it needs comes in a later turn.
func (u *Unit) checkOrder(ref reference, targets []*item) []finding.Finding {
	isAwaited := ref.from.isPod && ref.from.Task == "" && ref.from.Kind() != "CronJob" && !workload.DescribesRuns(ref.from.Object)
	if !isAwaited && ref.row != namespaceRow {
		return nil
	}
	return u.lateness(ref.from, ref.field.At, ref.outcome, targets)
}

func (u *Unit) lateness(from subject, at manifest.Position, outcome string, targets []*item) []finding.Finding {
	own, known := turnOf(from.Object, u.unit)
	var theirs turn
	for _, target := range targets {
		other, made := turnOf(target.Object, u.unit)
		if !known || !made || !own.precedes(other) || target.made && target.kind == namespaceKind {
			return nil
		}
		theirs = other
	}
	target := targets[0]
	if u.isThereAlready(target.id) || target.kind == namespaceKind && (target.id.Name == u.unit.Namespace || u.unit.By.Node == nil) {
		return nil
	}
	found := from.finding(finding.OutOfOrder, at, target.id.Kind+"/"+target.id.Name,
		fmt.Sprintf("%s on a first install: it comes before %s %s", outcome, target.id.Kind, target.id.Name))
	found.Because = []manifest.Note{note(own.at, "%s is %s", from.Ref(), own.text), note(theirs.at, "%s is %s, so it is made later", target.Ref(), theirs.text)}
	found.Label, found.Fix = "this is not there yet", "give "+target.Ref()+" an earlier wave"
	if own.phase < theirs.phase || isByHelm(u.unit) {
		found.Fix = "make " + target.Ref() + " a hook of the same phase, with a lower weight or wave"
	}
	if !isByHelm(u.unit) {
		found = found.Doubted(remark("a cluster that has it from an earlier sync is not affected"))
	}
	return []finding.Finding{found}
}

// checkDefinitionOrder reports a custom resource that keeps its own definition from being deployed.
func (u *Unit) checkDefinitionOrder(one *item) []finding.Finding {
	if !strings.Contains(one.id.Group, ".") || u.own.find(one.kind.id("", ""))[0] != one { // one of each kind tells it all
		return nil
	}
	wanted := definition.id("", string(one.kind))
	definitions := u.own.labelled.find(wanted)
	if len(definitions) > 0 && !isByHelm(u.unit) {
		return u.lateness(one.subject(), one.Nearest("kind"), "will be refused", definitions)
	}
	if certain := u.certain(); len(certain) > 1 {
		definitions = certain[1].labelled.find(wanted)
	}
	if len(definitions) == 0 || slices.ContainsFunc(definitions, func(d *item) bool { return !u.holdsUp(one, d) }) {
		return nil
	}
	first := definitions[0]
	if u.unit.View.IsStored(first.id) {
		return nil
	}
	found := one.subject().finding(finding.OutOfOrder, one.Nearest("kind"), "definition", "will be refused on a first install: it comes before its CustomResourceDefinition")
	found.Label, found.Symptom = "the cluster does not know this kind yet", fmt.Sprintf("no matches for kind %q in version %q", one.Kind(), one.APIVersion())
	found.Because = []manifest.Note{note(first.at, "Helm looks up the kind of every template's object before it creates any")}
	found.Fix = "move the definition to the chart's crds folder, or make the object a post-install hook"
	if first.unit != u.unit {
		found.Because = []manifest.Note{
			note(first.unit.By.Nearest("metadata", "name"), "%s brings the definition, but only after %s is applied", first.unit.By.Ref(), u.unit.By.Ref()),
			remark("Flux tries all objects of a Kustomization in a dry run before it applies any"),
		}
		found.Fix = "move the object to a Kustomization that depends on this one"
	}
	return []finding.Finding{found.Doubted(remark("a cluster that has the definition already is not affected"))}
}

// holdsUp reports whether a definition cannot be deployed until an object of the unit is.
func (u *Unit) holdsUp(one, defined *item) bool {
	if defined.unit == u.unit {
		own, known := turnOf(one.Object, u.unit)
		theirs, _ := turnOf(defined.Object, u.unit)
		return isByHelm(u.unit) && known && own.phase == during && theirs.phase == during && strings.Contains(defined.At.File(), "/templates/")
	}
	return u.unit.By.Is(kustomization.split()) && u.waitsFor(defined.unit, map[*plan.Unit]bool{})
}

// waitsFor reports whether another unit is declared by this one or depends on it, at any distance.
func (u *Unit) waitsFor(other *plan.Unit, seen map[*plan.Unit]bool) bool {
	if other == nil || seen[other] || other == u.unit {
		return other == u.unit
	}
	seen[other] = true
	for _, entry := range other.By.Get("spec", "dependsOn").Items() {
		id := other.By.ID(other.Parent.KnownNamespace())
		id.Name, id.Namespace = entry.Get("name").String(), cmp.Or(entry.Get("namespace").String(), id.Namespace)
		if slices.ContainsFunc(u.certain()[1].deployed.find(id), func(next *plan.Unit) bool { return u.waitsFor(next, seen) }) {
			return true
		}
	}
	return u.waitsFor(other.Parent, seen)
}
