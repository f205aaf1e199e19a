package argo

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/placeholder"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/versions"
	"landfall/internal/source"
	"landfall/internal/workload"
)

// An application is an Application, as it is written or as an ApplicationSet makes it.
type application struct {
	*plan.Site
	manifest.Object
	// written is the Application itself, or its ApplicationSet.
	written manifest.Object
	row     row
}

// Get follows a path in the Application.
func (a application) Get(path ...string) *manifest.Node { return a.Object.Get(path...) }

// A folderSource is one source of an Application, with the overrides of its folder.
type folderSource struct {
	application
	*manifest.Node
	from  plan.Source
	place plan.Place
}

// Get follows a path in the source.
func (s folderSource) Get(path ...string) *manifest.Node { return s.Node.Get(path...) }

func sourcesOf(app manifest.Object) []*manifest.Node {
	spec := app.Get("spec")
	if dry := spec.Get("sourceHydrator", "drySource"); dry != nil {
		return []*manifest.Node{dry}
	}
	if sources := spec.Get("sources").Items(); len(sources) > 0 || spec.Get("source") == nil {
		return sources
	}
	return []*manifest.Node{spec.Get("source")}
}

func repositoryOf(source *manifest.Node) plan.Source {
	url := source.Get("repoURL").String()
	return plan.Source{URL: url, Revision: source.Get("targetRevision").String(), Artifact: strings.HasPrefix(url, "oci://")}
}

func (a application) orders() []plan.Order {
	a.LeaveOthers(a.Get("spec"), "source sources sourceHydrator destination project syncPolicy ignoreDifferences info revisionHistoryLimit")
	a.LeaveOthers(a.Get("spec", "destination"), "name server namespace")
	a.LeaveOthers(a.Get("spec", "syncPolicy"), "automated syncOptions retry managedNamespaceMetadata")
	if err := checkSpec(a.Object); err != nil {
		a.fail(err)
		return nil
	}
	var orders []plan.Order
	for _, node := range sourcesOf(a.Object) {
		a.LeaveOthers(node, "repoURL path targetRevision chart ref name helm kustomize directory plugin")
		if node.Get("ref") != nil && node.Get("path").String()+node.Get("chart").String() == "" {
			continue // it only lends its files
		}
		order := a.newOrder()
		followed, err := folderSource{application: a, Node: node, from: repositoryOf(node)}.fill(&order)
		a.fail(err)
		if followed && err == nil {
			orders = append(orders, order)
		} else if order.Destination == "" || order.Anywhere {
			a.Imply(order.Implied)
		}
	}
	return orders
}

// checkSpec refuses what Argo CD does as an InvalidSpecError, in ValidatePermissions of util/argo/argo.go.
func checkSpec(app manifest.Object) error {
	if target := app.Get("spec", "destination"); target.Get("name").String() != "" && target.Get("server").String() != "" {
		return manifest.Errorf(target.Get("name").At, "a destination cannot have both name and server").WithHint("keep one")
	}
	for _, node := range sourcesOf(app) {
		has := func(field string) bool { return node.Get(field).String() != "" }
		switch {
		case !has("repoURL"): // it is a fragment, which something else completes
		case !has("path") && !has("chart") && !has("ref"):
			return manifest.Errorf(node.At, "the source has neither a path nor a chart").WithHint("for the top of the repository, write path: .")
		case has("chart") && !has("targetRevision"):
			return manifest.Errorf(node.Get("chart").At, "a chart's source needs a targetRevision").WithHint("give it the chart's version")
		}
	}
	return nil
}

// fail is Site.Fail, for an Application that may be only a guess.
func (a application) fail(err error) {
	a.Fail(doubted(err, a.row.guess))
}

// doubted makes a fault a mere unknown, if there is a doubt.
func doubted(err error, doubt *manifest.Note) error {
	if fault, ok := errors.AsType[*manifest.Error](err); ok && doubt != nil {
		return manifest.Errorf(fault.At, "%w", plan.Unknownf("%s (%s)", doubt.Text, fault.Message))
	}
	return err
}

func (a application) newOrder() plan.Order {
	spec := a.Get("spec")
	target := destinationOf(a.Site, spec.Get("destination"))
	namespace := spec.Get("destination", "namespace")
	order := plan.Order{
		By: a.Object, DeployedBy: manifest.Note{At: cmp.Or(namespace, a.written.Get("metadata", "name"), a.written.Node).At, Text: a.written.Ref()},
		Guess: a.row.guess, Anywhere: a.row.standIn || target.unknown(), SeesAPIs: plan.AllAPIs, Finish: dropSkipped,
		Creator: workload.ServiceAccount("kube-system", "argocd-manager"),
		Tools: func(site *plan.Site) versions.Set {
			tag, _ := site.ImageTag("argocd-repo-server")
			return versions.ArgoCD.Ships(tag)
		},
	}
	if !isOpen(namespace.String()) {
		order.Namespace = namespace.String()
	}
	switch home := cmp.Or(a.NamespaceOf(a.written), "argocd"); {
	case !target.isOwn():
		order.Destination = cmp.Or(target.name, target.server)
	case home == "openshift-gitops":
		order.Creator = workload.ServiceAccount(home, "openshift-gitops-argocd-application-controller")
	default:
		order.Creator = workload.ServiceAccount(home, "argocd-application-controller")
	}
	order.Creator.Assumed, order.Creator.Deployer = true, a.written
	switch policy := spec.Get("syncPolicy"); {
	case slices.Contains(policy.Get("syncOptions").Strings(), "CreateNamespace=true"):
		order.Implied = plan.Namespace(order.Namespace, order.DeployedBy.At, policy.Get("managedNamespaceMetadata"))
	case !policy.Get("managedNamespaceMetadata").IsEmpty():
		a.Leave(policy.Nearest("managedNamespaceMetadata"), "its managedNamespaceMetadata is not applied without the sync option CreateNamespace=true")
	}
	return order
}

// dropSkipped takes out the objects that Argo CD is told never to apply.
func dropSkipped(_ *plan.Site, unit *plan.Unit) error {
	unit.Objects = slices.DeleteFunc(slices.Clone(unit.Objects), func(object manifest.Object) bool {
		return strings.TrimSpace(object.Annotation("argocd.argoproj.io/hook")) == "Skip"
	})
	return nil
}

// noValue is what a Go template writes for a parameter that is not there.
const noValue = "<no value>"

// isOpen reports whether a text has a part that was not filled in.
func isOpen(text string) bool {
	return placeholder.In(text) || strings.Contains(text, standInName) || strings.Contains(text, noValue)
}

// fill gives an order its recipe. It reports false if it has told the site why there is none.
func (s folderSource) fill(order *plan.Order) (bool, error) {
	if s.Get("chart").String() != "" || s.from.Artifact && s.isSet("helm") {
		tool, err := s.tool()
		if tool != "" && tool != "helm" {
			s.Abandon(s.Get(tool).At, "with %s set, Argo CD does not give the chart to Helm", tool)
			return false, nil
		}
		s.fillPulledChart(order)
		return true, err
	}
	written := cmp.Or(s.Get("path"), manifest.NewString(".", s.At))
	if isOpen(written.Text) {
		s.Abandon(written.At, "its path is filled in later")
		return false, nil
	}
	s.place = s.Place(s.from, written.Text)
	switch {
	case s.Get("helm") != nil && s.isInOtherFiles():
		s.place = plan.Place{Where: plan.Elsewhere}
		s.fillChart(order)
		return true, nil
	case s.place.Where != plan.Here && s.row.listed: // the list is for the clusters of every environment
		return false, nil
	case s.place.Where != plan.Here:
		s.ReportLacking(s.from, s.place, written, written.Text+": app path does not exist", s.row.guess)
		return false, nil
	}
	if entry, _ := s.Files.Resolve(s.place.Path); !entry.IsDir() {
		return false, manifest.Errorf(written.At, "its path is a file, and Argo CD needs a folder").WithHint("name the folder, and the file under directory.include")
	}
	s.NoteRevision(s.from, written.At)
	order.Repository = s.from.URL
	var err error
	s.Node, err = s.withOverrides()
	if err != nil {
		return false, err
	}
	return s.fillLocal(order)
}

func (s folderSource) isInOtherFiles() bool {
	_, isSlip := s.NearestPath(s.place.Root, s.place.Path)
	return s.from.IsPinned() || s.place.Where == plan.Elsewhere || s.place.Where == plan.Unsure && !isSlip
}

// tool returns the one that the source has settings for, or "".
func (s folderSource) tool() (string, error) {
	tools := slices.DeleteFunc([]string{"kustomize", "helm", "directory", "plugin"}, func(tool string) bool { return !s.isSet(tool) })
	if len(tools) > 1 {
		return "", manifest.Errorf(s.Get(tools[1]).At, "a source cannot have both %s and %s", tools[0], tools[1]).WithHint("keep one")
	}
	return cmp.Or(tools...), nil
}

func (s folderSource) fillLocal(order *plan.Order) (bool, error) {
	tool, err := s.tool()
	if err != nil {
		return false, err
	}
	detected := map[render.Kind]string{render.Kustomization: "kustomize", render.Chart: "helm", render.Manifests: "directory"}[s.KindOf(s.place.Path)]
	switch cmp.Or(tool, detected) {
	case "helm":
		s.fillChart(order)
		return true, nil
	case "plugin":
		return s.fillPlugin(order)
	case "kustomize":
		order.Courier = s.courier(order, true)
		return true, s.fillKustomization(order)
	}
	order.Courier = s.courier(order, false)
	return true, s.fillDirectory(order)
}

// isSet reports whether a source has settings for a tool. Argo CD drops those of its own tools that say nothing.
func (s folderSource) isSet(tool string) bool {
	// These only say how another setting is applied.
	modifiers := []string{"forceCommonLabels", "forceCommonAnnotations", "labelWithoutSelector", "labelIncludeTemplates", "commonAnnotationsEnvsubst"}
	saysSomething := func(node *manifest.Node) bool {
		return node.String() != "" && (!node.Is(manifest.Bool) || node.True() && !slices.Contains(modifiers, node.Key))
	}
	return tool == "plugin" && !s.Get(tool).IsNull() || !s.Get(tool, "valuesObject").IsNull() || s.Get(tool).Find(saysSomething) != nil
}

// withOverrides merges the .argocd-source files of the folder, as Argo CD's Image Updater writes them.
func (s folderSource) withOverrides() (*manifest.Node, error) {
	merged, name := s.Node, s.Name()
	for _, file := range []string{"", "-" + name, "-" + s.NamespaceOf(s.written) + "_" + name} {
		override, err := readOverride(s.Files, s.place.Root, filepath.Join(s.place.Path, overridePrefix+file+".yaml"))
		if err != nil {
			return nil, err
		}
		if override != nil {
			merged = merged.Merged(override)
		}
	}
	return merged, nil
}

const overridePrefix = ".argocd-source"

// readOverride returns nil for a file that is not there, or not under a root.
func readOverride(files *source.FS, root, path string) (*manifest.Node, error) {
	if entry, err := files.Resolve(path); err != nil || entry.IsDir() || !source.Within(root, entry.Path) {
		return nil, nil //nolint:nilerr // it need not exist
	}
	override, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	documents, err := override.Documents()
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	return documents[0].AsYAML11().Only("kustomize", "helm", "directory", "plugin"), nil
}

// expand fills in Argo CD's build variables. Any other becomes empty.
func (s folderSource) expand(text string) string {
	return os.Expand(text, func(name string) string {
		if strings.HasPrefix(name, "ARGOCD_APP_REVISION") {
			return placeholder.Unknown
		}
		if slices.Contains(s.Holder().Unknowns, name) {
			return placeholder.Unknown
		}
		return map[string]string{
			"$":                                 "$",
			"ARGOCD_APP_NAME":                   s.Name(),
			"ARGOCD_APP_NAMESPACE":              s.application.Get("spec", "destination", "namespace").String(),
			"ARGOCD_APP_PROJECT_NAME":           projectOf(s.Object),
			"ARGOCD_APP_SOURCE_REPO_URL":        s.from.URL,
			"ARGOCD_APP_SOURCE_PATH":            s.Get("path").String(),
			"ARGOCD_APP_SOURCE_TARGET_REVISION": s.from.Revision,
		}[name]
	})
}
