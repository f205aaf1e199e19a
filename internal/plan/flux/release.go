package flux

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
	"landfall/internal/plan"
	"landfall/internal/render"
	"landfall/internal/render/helm"
	"landfall/internal/render/versions"
	"landfall/internal/secret"
	"landfall/internal/secret/sops"
)

// releaseFields are those that are followed, and then those that cannot change what is deployed.
const releaseFields = `chart chartRef releaseName targetNamespace values valuesFrom postRenderers postRenderStrategy commonMetadata install test kubeConfig
	serviceAccountName dependsOn
	interval timeout suspend storageNamespace maxHistory persistentClient driftDetection upgrade rollback uninstall waitStrategy healthCheckExprs`

func declareRelease(site *plan.Site, object manifest.Object) []plan.Order {
	spec := object.Get("spec")
	site.LeaveOthers(spec, releaseFields)
	if preserves := spec.Get("upgrade", "preserveValues"); preserves.True() {
		site.Leave(preserves.At, "its field upgrade.preserveValues is not followed")
	}
	if strategy := spec.Get("postRenderStrategy"); strategy.String() == "nohooks" && !spec.Get("postRenderers").IsEmpty() {
		site.Leave(strategy.At, "its field postRenderStrategy is not followed, so its hooks are patched too")
	}
	if filters := spec.Get("test", "filters"); !filters.IsEmpty() && spec.Get("test", "enable").True() {
		site.Leave(filters.At, "its field test.filters is not followed")
	}
	chart, found := chartOf(site, object)
	if !found {
		return nil
	}
	order := newOrder(site, object, "helm-controller")
	target := spec.Get("targetNamespace").String()
	order.Namespace, order.SeesAPIs = cmp.Or(target, site.NamespaceOf(object)), plan.ClustersAPIs
	if spec.Get("install", "createNamespace").True() {
		order.Implied = plan.Namespace(target, order.DeployedBy.At, nil)
	}
	order.Recipe = render.Recipe{Kind: render.Release, Path: chart.dir, Files: chart.localValuesFiles(), Certainty: render.Deployed, Release: helm.Release{
		At: object.Nearest("metadata", "name"), Namespace: order.Namespace,
		Name:        shortened(cmp.Or(spec.Get("releaseName").String(), strings.TrimPrefix(target+"-"+object.Name(), "-"))),
		SkipTests:   !spec.Get("test", "enable").True(),
		SkipHooks:   spec.Get("install", "disableHooks").True(),
		SkipSchema:  spec.Get("install", "disableSchemaValidation").True(),
		IncludeCRDs: spec.Get("install", "crds").String() != "Skip" && !spec.Get("install", "skipCRDs").True(),
	}}
	for _, renderer := range spec.Get("postRenderers").Items() {
		if changes := renderer.Get("kustomize"); !changes.IsEmpty() {
			order.Recipe.PostRender = append(order.Recipe.PostRender, withChanges(manifest.NewMap(changes.At), changes))
		}
	}
	order.Complete = func(site *plan.Site, unit *plan.Unit) error {
		release := &unit.Recipe.Release
		for _, reference := range spec.Get("valuesFrom").Items() {
			if err := addValuesFrom(site, release, object, reference); err != nil {
				return err
			}
		}
		if err := plan.AddInlineValues(release, spec.Get("values")); err != nil {
			return err
		}
		return chart.load(site, &unit.Recipe)
	}
	order.Finish = func(_ *plan.Site, unit *plan.Unit) error {
		unit.Objects = withCommonMetadata(unit.Objects, spec.Get("commonMetadata"))
		return nil
	}
	order.Tools = func(site *plan.Site) versions.Set {
		tag, _ := site.ImageTag("helm-controller")
		return versions.HelmController.Ships(tag)
	}
	return []plan.Order{order}
}

// shortened fits a release's name into Helm's limit, as Flux does.
func shortened(name string) string {
	const limit, kept, hashBytes = 53, 40, 6
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:kept], sum[:hashBytes])
}

// need returns an object without which a release cannot be judged.
func need(site *plan.Site, id manifest.ID) (manifest.Object, error) {
	object, presence := site.Get(id)
	switch {
	case presence != cluster.Present:
		return object, absent{plan.Unknownf("%s %s is not in the input", id.Kind, id.Name)}
	case object.Node == nil:
		return object, plan.Unknownf("the input has more than one %s %s", id.Kind, id.Name)
	}
	return object, nil
}

// absent marks the unknown of an object that the input lacks.
type absent struct{ error }

func (a absent) Unwrap() error { return a.error }

// addValuesFrom adds one entry of valuesFrom. A single value that cannot be read
// becomes a placeholder; without a whole file the release cannot be judged.
func addValuesFrom(site *plan.Site, release *helm.Release, owner manifest.Object, reference *manifest.Node) error {
	value, err := valueOf(site, owner, reference)
	if _, isAbsent := errors.AsType[absent](err); isAbsent && reference.Get("optional").True() {
		site.Leave(reference.At, "it is judged without these optional values: %v", err)
		return nil
	}
	if _, isFault := errors.AsType[*manifest.Error](err); isFault {
		return err
	}
	if err == nil && reference.Get("kind").String() == "Secret" && site.Secrets.Used() {
		release.Decrypted = append(release.Decrypted, value.At, reference.At)
	}
	target := reference.Get("targetPath").String()
	if target == "" {
		return cmp.Or(err, plan.AddInlineValues(release, value))
	}
	text, quoted := secret.Placeholder, false
	if err != nil {
		site.Leave(reference.At, "the value of %s is not known: %v", target, err)
	} else {
		text, quoted = unquoted(value.Text)
		if reference.Get("literal").True() {
			text, quoted = value.Text, true
		}
	}
	if quoted {
		text = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`).Replace(text)
	}
	release.Set = append(release.Set, helm.Setting{Text: target + "=" + text, AsString: quoted, At: reference.At})
	return nil
}

func unquoted(text string) (string, bool) {
	if len(text) >= 2 && text[0] == text[len(text)-1] && strings.ContainsAny(text[:1], `"'`) {
		return strings.Trim(text, `"'`), true
	}
	return text, false
}

// valueOf returns the text under the key of a ConfigMap or Secret.
func valueOf(site *plan.Site, owner manifest.Object, reference *manifest.Node) (*manifest.Node, error) {
	holder, err := need(site, referent(site, owner, reference))
	if err != nil {
		return nil, err
	}
	key, data := cmp.Or(reference.Get("valuesKey").String(), "values.yaml"), plan.Data(holder)
	value := data[key]
	switch {
	case value == nil && reference.Get("optional").True():
		return nil, absent{plan.Unknownf("%s has no key %s", holder.Ref(), key)}
	case value == nil && len(data) > 0 && data[secret.Placeholder] == nil && site.IsWholeChain():
		return nil, manifest.Errorf(reference.Nearest("valuesKey"), "%s has no key %s", holder.Ref(), key).
			WithHint("set valuesKey to one of %s", strings.Join(slices.Sorted(maps.Keys(data)), ", "))
	case value == nil:
		return nil, plan.Unknownf("%s has no key %s in the input", holder.Ref(), key)
	case strings.Contains(value.Text, sops.Marker) || secret.IsMasked(value.Text) && !strings.Contains(value.Text, ":"):
		return nil, plan.Unknownf("its values in %s are encrypted; pass --secrets decrypt", holder.Ref())
	}
	return value, nil
}
