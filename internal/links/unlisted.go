package links

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/render"
	"landfall/internal/render/kustomize"
)

// A stray is a manifest beside a kustomization that nothing reads.
type stray struct {
	path    string
	objects []*item
	// list is the kustomization that would list it.
	list manifest.Position
	// known is true if a text nearby speaks of it, such as an entry that is commented out, a script or a README.
	known bool
	// inCollection is true if the folder has so many that its kustomization is not meant to list all.
	inCollection bool
}

// A collection has at least this many strays, and more of them than of files that are read.
const smallestCollection = 8

// isForHands is true of a sample, and of what people start once by hand.
func (s stray) isForHands() bool {
	name := strings.ToLower(filepath.Base(s.path))
	return slices.ContainsFunc([]string{"example", "sample", "demo", "test", "debug"}, func(word string) bool { return strings.Contains(name, word) }) ||
		!slices.ContainsFunc(s.objects, func(one *item) bool {
			return !slices.Contains([]string{"Pod", "Job", "PipelineRun", "TaskRun", "Workflow"}, one.id.Kind)
		})
}

// readPaths returns all that some unit of the tree reads.
func (t *Tree) readPaths() map[string]bool {
	read := map[string]bool{}
	for _, unit := range t.plan.Tree() {
		if unit.IsLoose() {
			continue
		}
		for _, path := range append(unit.Inputs().All(), unit.Inputs().OfPlugins...) {
			read[path] = true
		}
	}
	return read
}

func (u *Unit) findUnlisted() []stray {
	// A kustomization that cannot be read lists nothing.
	isBroken := slices.ContainsFunc(u.unit.Findings, func(found finding.Finding) bool { return found.Rule == finding.BuildFailed })
	if u.unit.Kind != render.Kustomization || isBroken {
		return nil
	}
	var all []stray
	for _, dir := range u.unit.Inputs().Kustomizations {
		strays, _ := u.tree.strays.Do(dir, func() ([]stray, error) { return u.straysIn(dir), nil })
		all = append(all, strays...)
	}
	return all
}

func (u *Unit) straysIn(dir string) []stray {
	files := u.tree.files
	list := u.tree.kustomizationIn(dir)
	if list == "" {
		return nil
	}
	var strays []stray
	read := 0
	for _, name := range files.Names(dir) {
		entry, err := files.Resolve(filepath.Join(dir, name))
		switch {
		case err != nil || entry.IsDir() || !render.IsManifestName(name) || filepath.Dir(entry.Path) != dir:
		case u.tree.read()[entry.Path]:
			read++
		default:
			if objects := u.objectsIn(entry.Path); len(objects) > 0 {
				strays = append(strays, stray{path: entry.Path, objects: objects, list: manifest.WholeFile(list)})
			}
		}
	}
	for j := range strays {
		strays[j].known = j < mostCompared && u.isSpokenOf(strays[j].path)
		strays[j].inCollection = len(strays) >= smallestCollection && len(strays) > read
	}
	return strays
}

// objectsIn returns a file's objects, or none if it is no manifest.
func (u *Unit) objectsIn(path string) []*item {
	file, err := u.tree.files.Open(path)
	if err != nil {
		return nil
	}
	documents, err := file.Documents()
	if err != nil {
		return nil
	}
	objects, _ := manifest.Objects(documents)
	var items []*item
	for _, object := range objects {
		if one := newItem(object, u.unit); object.Name() != "" && !kustomize.IsForBuild(object) {
			items = append(append(items, one), madeBy(one)...)
		}
	}
	return items
}

func (u *Unit) isSpokenOf(path string) bool {
	dir, name := filepath.Dir(path), []byte(filepath.Base(path))
	return slices.ContainsFunc(u.tree.files.Names(dir), func(other string) bool {
		text, err := u.tree.files.Read(filepath.Join(dir, other))
		return err == nil && other != string(name) && bytes.Contains(text.Text, name)
	})
}

// isUnlisted looks for the object in a file that nothing lists.
func (u *Unit) isUnlisted(ref reference, found *finding.Finding) bool {
	for _, file := range u.unlisted() {
		i := slices.IndexFunc(file.objects, func(one *item) bool { return one.kind == ref.kind && one.id.Name == ref.id.Name })
		if i < 0 {
			continue
		}
		one := file.objects[i]
		if one.kind == secretKind && !one.made && one.Get("sops") == nil || ref.kind == namespaceKind {
			continue // such a file is mostly applied by hand
		}
		file.explain(found, one, file.known || ref.need == quiet)
		return true
	}
	return false
}

// explain completes the finding of an absent object that is in the file.
func (s stray) explain(found *finding.Finding, one *item, inDoubt bool) {
	name := filepath.Base(s.path)
	found.Because = []manifest.Note{note(one.at, "it is in %s, which nothing lists", name), note(s.list, "this kustomization lies beside it")}
	found.Fix = "add " + name + " to the kustomization's resources"
	if inDoubt {
		*found = found.Doubted(remark("the cluster may have it in another way"))
	}
}

// checkUnlisted reports the manifests that lie beside a kustomization and reach no cluster, unless a reference leads to them.
func (u *Unit) checkUnlisted() []finding.Finding {
	if len(u.unit.Judged) != len(u.unit.Objects) {
		return nil
	}
	var findings []finding.Finding
	for _, file := range u.unlisted() {
		isAccountedFor := func(one *item) bool {
			id := one.kind.id("", one.id.Name)
			return one.kind == operatorGroup && u.lacksOperatorGroup() || len(u.own.used.find(id)) > 0 && !u.mayHave(id) && one.kind != account || !one.made && (one.kind == secretKind || len(u.own.find(id)) > 0)
		}
		if file.known || file.inCollection || file.isForHands() || slices.ContainsFunc(file.objects, isAccountedFor) {
			continue
		}
		name, first := filepath.Base(file.path), file.objects[0]
		findings = append(findings, finding.Finding{
			Rule: finding.SilentLoss, Severity: finding.Warning, Object: first.Ref(), Key: "unlisted", At: first.at, Label: "nothing lists this file",
			Message: fmt.Sprintf("%s may never be deployed: no kustomization lists %s", first.Ref(), name),
			Because: []manifest.Note{note(file.list, "this one lies beside it")},
			Fix:     "add " + name + " to its resources, or delete the file; if it is applied by hand, name it there in a comment",
		})
	}
	return findings
}

// checkLeftFolder reports a kustomization that nothing deploys, in a folder whose own kustomization lists nearly all others.
func (u *Unit) checkLeftFolder() []finding.Finding {
	const listedForEachLeft = 4
	files, parent, name := u.tree.files, filepath.Dir(u.unit.Path), filepath.Base(u.unit.Path)
	list := u.tree.kustomizationIn(parent)
	if u.unit.Parent != nil || u.unit.Kind != render.Kustomization || u.unit.View.State().Named || list == "" {
		return nil
	}
	text, err := files.Read(list)
	if err != nil || isWordIn(text.Text, name) {
		return nil
	}
	balance, _ := u.tree.balances.Do(parent, func() (balance int, _ error) {
		for _, other := range files.Names(parent) {
			switch {
			case u.tree.kustomizationIn(filepath.Join(parent, other)) == "":
			case isWordIn(text.Text, other):
				balance++
			default:
				balance -= listedForEachLeft
			}
		}
		return balance, nil
	})
	if balance < 0 {
		return nil
	}
	return []finding.Finding{{
		Rule: finding.SilentLoss, Severity: finding.Warning, Key: "unlisted " + name, At: u.unit.Entry(),
		Message: fmt.Sprintf("the folder %s may never be deployed: no kustomization lists it", name),
		Because: []manifest.Note{note(manifest.WholeFile(list), "this one lists the folders beside it")},
		Fix:     "add " + name + " to its resources, or delete the folder; if it is applied by hand, name it there in a comment",
	}}
}

func isWordIn(text []byte, word string) bool {
	return slices.Contains(strings.FieldsFunc(string(text), func(r rune) bool { return strings.ContainsRune(" \t\r\n/#,[]\"'", r) }), word)
}

// kustomizationIn returns the path of a folder's kustomization, or "".
func (t *Tree) kustomizationIn(dir string) string {
	for _, name := range kustomize.FileNames() {
		if path := filepath.Join(dir, name); t.files.Exists(path) {
			return path
		}
	}
	return ""
}
