package argo

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"landfall/internal/finding"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render/remote"
)

// Verify holds each Application to its AppProject, and looks at its namespace.
func (Deployer) Verify(declarations []plan.Declaration) {
	used := map[string]bool{}
	for _, d := range declarations {
		for _, app := range applicationsOf(d) {
			used[projectOf(app)] = true
		}
	}
	for _, d := range declarations {
		for _, unit := range d.Units {
			verifyNamespace(d, unit)
		}
		for _, app := range applicationsOf(d) {
			name := app.Get("spec", "project")
			id := manifest.ID{Group: group, Kind: "AppProject", Name: projectOf(app)}
			if id.Name != "default" && !isOpen(id.Name) { // Argo CD makes that one, and it allows everything
				d.Require(plan.Reference{
					ID: id, At: name.Position(), Rule: finding.SourceMissing, Used: func(other manifest.ID) bool { return used[other.Name] },
					Symptom: "Application referencing project " + id.Name + " which does not exist",
				})
			}
			if object, _ := d.Get(id); object.Node != nil {
				project{d, object, app, allowanceOf(d, object)}.verify()
			}
		}
	}
}

func projectOf(app manifest.Object) string {
	return cmp.Or(app.Get("spec", "project").String(), "default")
}

// applicationsOf returns the Application of a declaration, or those of an ApplicationSet that were followed.
func applicationsOf(d plan.Declaration) []manifest.Object {
	if d.Object.Kind() == "Application" {
		return []manifest.Object{d.Object}
	}
	var applications []manifest.Object
	for _, unit := range d.Units {
		applications = append(applications, unit.By)
	}
	return slices.Compact(applications)
}

// A project is an AppProject as it bears on one Application.
type project struct {
	d           plan.Declaration
	object, app manifest.Object
	allowance
}

func (p project) verify() {
	var units []*plan.Unit
	for _, unit := range p.d.Units {
		if unit.By == p.app {
			units = append(units, unit)
		}
	}
	for _, source := range sourcesOf(p.app) {
		if url := source.Get("repoURL"); url.String() != "" && !isOpen(url.Text) && !p.allowsSource(url.Text) {
			shown := remote.Redacted(url.Text)
			p.forbid(units, url.At, "sourceRepos", "the source "+shown, fmt.Sprintf("application repo %s is not permitted in project '%s'", shown, p.object.Name()))
		}
	}
	written := p.app.Get("spec", "destination")
	target, namespace := destinationOf(p.d.Site, written), written.Get("namespace").String()
	if !p.allowsDestination(target, namespace) {
		what := "the cluster " + cmp.Or(target.name, target.server)
		if namespace != "" {
			what = fmt.Sprintf("namespace %s of %s", namespace, cmp.Or(target.name, target.server))
		}
		p.forbid(units, written.At, "destinations", what, "do not match any of the allowed destinations in project '"+p.object.Name()+"'")
		return
	}
	for _, unit := range units {
		p.verifyObjects(unit, target)
	}
}

func (p project) verifyObjects(unit *plan.Unit, target destination) {
	told := map[string]bool{}
	forbid := func(at manifest.Position, list, what, symptom string) {
		if !told[what] {
			told[what] = true
			p.forbid([]*plan.Unit{unit}, at, list, what, symptom+" is not permitted in project "+p.object.Name())
		}
	}
	scopes := p.d.Scopes(unit)
	for _, object := range unit.Objects {
		namespaced, known := scopes.Namespaced(object)
		list := p.refusingList(object, namespaced)
		if list != "" && (known || p.refusingList(object, true) != "") {
			forbid(object.Nearest("kind"), list, "the kind "+object.Kind(), "resource "+object.Group()+":"+object.Kind())
		}
		if own := object.Namespace(); own != "" && known && namespaced && !p.allowsDestination(target, own) {
			forbid(object.Nearest("metadata", "namespace"), "destinations", "namespace "+own, "namespace "+own)
		}
	}
}

// forbid reports something that one of the project's lists does not allow.
func (p project) forbid(units []*plan.Unit, at manifest.Position, list, what, symptom string) {
	found := finding.Finding{
		Rule: finding.ProjectForbids, Severity: finding.Error, Key: what, At: at, Symptom: symptom,
		Message: fmt.Sprintf("%s will not sync: project %s does not allow %s", p.app.Name(), p.object.Name(), what),
		Because: []manifest.Note{{At: p.object.Nearest("spec", list), Text: "its " + list + " decides"}},
		Fix:     "change the project's " + list + ", or use another project",
	}
	for _, global := range p.globals {
		if entries := global.Get("spec", list); entries != nil {
			found.Because = append(found.Because, manifest.Note{At: entries.At, Text: "so does that of the global project " + global.Name()})
		}
	}
	switch {
	case p.doubt != nil:
		found = found.Doubted(*p.doubt)
	case len(p.lists[list]) == 0 && (list == "sourceRepos" || list == "destinations"):
		found = found.Doubted(manifest.Note{Text: "a repository or a cluster may be registered for the project itself"})
	}
	if len(units) == 0 {
		p.d.Report(found)
	}
	for _, unit := range units {
		p.d.ReportOn(unit, found)
	}
}

// allowed applies a pattern of a project, which denies if it starts with "!".
func allowed(pattern, text string, separators ...rune) bool {
	if denied, denies := strings.CutPrefix(pattern, "!"); denies {
		return !matches(denied, text, separators...)
	}
	return pattern == "*" || isOpen(pattern) || matches(pattern, text, separators...)
}

func denies(pattern string) bool { return strings.HasPrefix(pattern, "!") }

// normalURL is NormalizeGitURL of https://github.com/argoproj/argo-cd/blob/master/util/git/git.go.
func normalURL(url string) string {
	url = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(url)), ".git")
	if strings.Contains(url, "@") && !strings.Contains(url, "://") {
		url = strings.Replace(url, ":", "/", 1)
	}
	return strings.Replace(url, "ssh://", "", 1)
}

func (p project) allowsSource(url string) bool {
	matched := false
	for _, pattern := range p.lists["sourceRepos"] {
		if allowed(normalURL(pattern.Text), normalURL(url), '/') {
			matched = true
		} else if denies(pattern.Text) {
			return false
		}
	}
	// A repository that is registered for a project adds to its list.
	return matched || slices.ContainsFunc(secretsOf(p.d.Site, "repository"), func(secret manifest.Object) bool {
		data := plan.Data(secret)
		mayBe := func(key, text string) bool {
			return plan.IsSealed(data[key].String()) || normalURL(data[key].String()) == normalURL(text)
		}
		return mayBe("project", p.object.Name()) && mayBe("url", url)
	})
}

// allowsDestination is true also where the answer rests on a name or a server that is not known.
func (p project) allowsDestination(target destination, namespace string) bool {
	if isOpen(namespace) || target.project == p.object.Name() {
		return true
	}
	if target.unknown() {
		target = destination{}
	}
	if target.isOwn() && target.name == ownName { // it may be registered under another name
		target.name = ""
	}
	may := func(pattern, text string) bool { return pattern != "" && (text == "" || allowed(pattern, text)) }
	matched := false
	for _, entry := range p.lists["destinations"] {
		name, server, namespaces := entry.Get("name").String(), entry.Get("server").String(), entry.Get("namespace").String()
		inNamespace, inCluster := namespace == "" || allowed(namespaces, namespace), may(name, target.name) || may(server, target.server)
		switch {
		case inNamespace && inCluster:
			matched = true
		case denies(name) && !may(name, target.name), denies(server) && !may(server, target.server) && inNamespace:
			return false
		case denies(namespaces) && !inNamespace && target.server != "" && may(server, target.server):
			return false
		}
	}
	return matched
}

// refusingList returns the name of the list that keeps an object out, or "".
func (p project) refusingList(object manifest.Object, namespaced bool) string {
	has := func(list string) bool {
		return slices.ContainsFunc(p.lists[list], func(entry *manifest.Node) bool {
			like := func(field, text string) bool {
				matched, _ := path.Match(entry.Get(field).String(), text)
				return matched
			}
			return like("group", object.Group()) && like("kind", object.Kind()) && (entry.Get("name").String() == "" || like("name", object.Name()))
		})
	}
	scope := "cluster"
	if namespaced {
		scope = "namespace"
	}
	white, black := scope+"ResourceWhitelist", scope+"ResourceBlacklist"
	switch {
	case has(black):
		return black
	case !has(white) && (!namespaced || len(p.lists[white]) > 0):
		return white
	}
	return ""
}
