package argo

import (
	"path/filepath"
	"slices"

	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/kustomize/edit"
	"landfall/internal/render/versions"
)

const kustomizeFields = `namePrefix nameSuffix images replicas commonLabels forceCommonLabels labelWithoutSelector labelIncludeTemplates
	commonAnnotations forceCommonAnnotations commonAnnotationsEnvsubst namespace patches components ignoreMissingComponents
	version kubeVersion apiVersions`

func (s folderSource) fillKustomization(order *plan.Order) error {
	order.Recipe = render.Recipe{Kind: render.Kustomization, Path: s.place.Path, Certainty: render.Deployed}
	settings := s.Get("kustomize")
	s.LeaveOthers(settings, kustomizeFields)
	for _, name := range []string{"kubeVersion", "apiVersions"} {
		if field := settings.Get(name); !field.IsEmpty() {
			s.Leave(field.At, "its field kustomize.%s is not followed", name)
		}
	}
	if field := settings.Get("version"); field.String() != "" {
		// It is a name from argocd-cm, and by custom the version itself.
		if version, err := versions.Kustomize.Parse(field.Text); err == nil && versions.Kustomize.Follows(version) {
			order.Tools = func(*plan.Site) versions.Set { return versions.Set{Kustomize: version} }
		} else {
			s.Leave(field.At, "it is built with kustomize %s, which may differ from %s", field.Text, versions.Kustomize.Default)
		}
	}
	if s.FlagsFor(s.place.Path, order.Destination).Namespace != "" { // the user's wins
		settings = settings.Without("namespace")
	}
	if forced := settings.Get("namespace"); forced.String() != "" && !isOpen(forced.Text) {
		order.Namespace, order.DeployedBy.At = forced.Text, forced.At
	}
	own, err := s.Kustomization(s.place.Path)
	if err != nil || own == nil {
		return nil //nolint:nilerr // the build reports it, for the unit that it belongs to
	}
	e := &editor{tree: own}
	s.edit(e, settings)
	if e.tree != own {
		order.Recipe.Kustomization = e.tree
	}
	return e.err
}

// An editor runs `kustomize edit` until a step fails.
type editor struct {
	tree *manifest.Node
	err  error
}

// run changes one field, for a setting that may be absent.
func (e *editor) run(field string, setting *manifest.Node, change func(*edit.File) error) {
	if e.err == nil && !setting.IsEmpty() && (!setting.IsScalar() || setting.Text != "") {
		e.tree, e.err = edit.InTree(e.tree, field, setting.At, change)
	}
}

// edit takes the steps of Build in https://github.com/argoproj/argo-cd/blob/master/util/kustomize/kustomize.go.
func (s folderSource) edit(e *editor, settings *manifest.Node) {
	for _, field := range []string{"namePrefix", "nameSuffix", "namespace"} {
		e.run(field, settings.Get(field), func(file *edit.File) error {
			file.Set(field, settings.Get(field).Text)
			return nil
		})
	}
	for _, image := range settings.Get("images").Items() {
		e.run("images", image, func(file *edit.File) error { return file.SetImages([]string{s.expand(image.Text)}) })
	}
	for _, replica := range settings.Get("replicas").Items() {
		e.run("replicas", replica, func(file *edit.File) error {
			return file.SetReplicas([]string{replica.Get("name").String() + "=" + replica.Get("count").String()})
		})
	}
	s.editMarks(e, settings)
	e.tree = e.tree.WithItems("patches", settings.Get("patches").Items()...)
	for _, component := range settings.Get("components").Items() {
		missing := !s.Files.Exists(filepath.Join(s.place.Path, component.Text))
		if !slices.Contains(e.tree.Get("components").Strings(), component.Text) && (!missing || !settings.Get("ignoreMissingComponents").True()) {
			e.tree = e.tree.WithItems("components", component)
		}
	}
}

func (s folderSource) editMarks(e *editor, settings *manifest.Node) {
	for _, label := range settings.Get("commonLabels").Fields() {
		pair, force := []string{label.Key + ":" + s.expand(label.String())}, settings.Get("forceCommonLabels").True()
		if settings.Get("labelWithoutSelector").True() {
			e.run("labels", settings.Get("commonLabels"), func(file *edit.File) error {
				return file.AddLabels(pair, settings.Get("labelIncludeTemplates").True(), force)
			})
		} else {
			e.run("commonLabels", manifest.NewList(label.At, label), func(file *edit.File) error {
				return forceHint(file.AddPairs("commonLabels", pair, force), label, "forceCommonLabels")
			})
		}
	}
	for _, annotation := range settings.Get("commonAnnotations").Fields() {
		value := annotation.String()
		if settings.Get("commonAnnotationsEnvsubst").True() {
			value = s.expand(value)
		}
		e.run("commonAnnotations", manifest.NewList(annotation.At, annotation), func(file *edit.File) error {
			err := file.AddPairs("commonAnnotations", []string{annotation.Key + ":" + value}, settings.Get("forceCommonAnnotations").True())
			return forceHint(err, annotation, "forceCommonAnnotations")
		})
	}
}

// forceHint words the refusal of a key that is taken for Argo CD's users, who have no --force.
func forceHint(err error, mark *manifest.Node, setting string) error {
	if err == nil {
		return nil
	}
	return manifest.Errorf(mark.At, "%s is in the kustomization already, so Argo CD cannot add it", mark.Key).WithHint("remove one, or set %s: true", setting)
}
