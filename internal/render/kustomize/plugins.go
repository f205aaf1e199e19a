package kustomize

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"landfall/internal/manifest"
)

const builtinAPIVersion = "builtin"

// The annotations by which a generator's objects ask for a behavior and a hash.
const (
	behaviorAnnotation = "kustomize.config.k8s.io/behavior"
	hashAnnotation     = "kustomize.config.k8s.io/needs-hash"
)

// pluginConfigs returns the objects that configure generators, transformers or
// validators: the inline ones first, then those of files and of whole kustomizations.
func (l *layer) pluginConfigs(a *assembly, field string) ([]*resource, error) {
	entries := l.spec.list(field)
	if len(entries) == 0 {
		return nil, nil
	}
	configs := &assembly{version: a.version, schema: a.schema, included: a.included}
	for _, entry := range entries {
		if !isInline(entry) {
			continue
		}
		nodes, err := objectsIn(inline(entry, entry.String()))
		if err != nil {
			return nil, err
		}
		for _, node := range nodes {
			configs.resources = append(configs.resources, configs.newResource(node).withOrigin(l.origin.joined(l.spec.fileName)))
		}
	}
	err := l.gather(configs, slices.DeleteFunc(slices.Clone(entries), isInline))
	if err == nil {
		err = configs.update(asBuiltinSeesIt)
	}
	a.usedBuiltinSchema = a.usedBuiltinSchema || configs.usedBuiltinSchema
	a.addRemarks(configs)
	return configs.resources, err
}

// asBuiltinSeesIt takes a built-in plugin's configuration through JSON, which makes an unquoted date a time.
func asBuiltinSeesIt(config *resource) (*resource, error) {
	if config.apiVersion() != builtinAPIVersion {
		return config, nil
	}
	node, err := throughJSON(config.node)
	if err != nil {
		return nil, err
	}
	return config.with(node), nil
}

// builtinSettings is the shape of every built-in plugin's configuration, less the fields that it does not know.
type builtinSettings struct {
	types.SecretArgs
	Metadata               types.ObjectMeta         `json:"metadata"`
	FieldSpecs             types.FsSlice            `json:"fieldSpecs"`
	Labels                 map[string]string        `json:"labels"`
	Annotations            map[string]string        `json:"annotations"`
	Prefix                 string                   `json:"prefix"`
	Suffix                 string                   `json:"suffix"`
	UnsetOnly              bool                     `json:"unsetOnly"`
	SetRoleBindingSubjects string                   `json:"setRoleBindingSubjects"`
	ImageTag               types.Image              `json:"imageTag"`
	Replica                types.Replica            `json:"replica"`
	Replacements           []types.ReplacementField `json:"replacements"`
	Paths                  []string                 `json:"paths"`
	Patches                string                   `json:"patches"`
	JSONOp                 string                   `json:"jsonOp"`
	Path                   string                   `json:"path"`
	Target                 *types.Selector          `json:"target"`
}

func (l *layer) runGenerator(a *assembly, config *resource) ([]generated, error) {
	if objects, handled, err := l.generateSecrets(a, config); handled {
		return objects, err
	}
	if config.apiVersion() != builtinAPIVersion {
		nodes, err := l.runProgram(config, nil)
		if err != nil {
			return nil, err
		}
		return a.generatedByPlugin(nodes)
	}
	switch config.kind {
	case "HelmChartInflationGenerator":
		return l.inflateConfigured(a, config)
	case "IAMPolicyGenerator":
		return a.generateIAMAccount(config)
	case "ConfigMapGenerator", "SecretGenerator":
		settings, err := conform[builtinSettings](config.node, pluginRules)
		if err != nil {
			return nil, err
		}
		for _, key := range []string{"name", "namespace"} {
			if own := settings.Get("metadata", key); settings.Get(key).String() == "" && own != nil {
				settings = settings.With(own, key)
			}
		}
		return l.generateData(a, strings.TrimSuffix(config.kind, "Generator"), settings.Without("env"), nil)
	}
	return nil, unknownBuiltin(config, "generator", "ConfigMapGenerator SecretGenerator HelmChartInflationGenerator IAMPolicyGenerator")
}

// generatedByPlugin takes the behavior and the need for a hash from each object's annotations.
func (a *assembly) generatedByPlugin(nodes []*manifest.Node) ([]generated, error) {
	objects := make([]generated, len(nodes))
	for i, node := range nodes {
		annotations, hashed := node.Get("metadata", "annotations"), false
		r := a.newResource(withStringMap(node, "annotations", func(key string) bool { return key != behaviorAnnotation && key != hashAnnotation }))
		if asked := annotations.Get(hashAnnotation); asked != nil {
			var err error
			hashed, err = strconv.ParseBool(asked.Text)
			if err != nil {
				return nil, r.blame(manifest.Errorf(asked.At, `%s must be "true" or "false"`, hashAnnotation))
			}
		}
		objects[i] = generated{r.noted(func(h *history) { h.needsHash = hashed }), annotations.Get(behaviorAnnotation)}
	}
	return objects, nil
}

func (a *assembly) generateIAMAccount(config *resource) ([]generated, error) {
	settings, err := conform[types.IAMPolicyGeneratorArgs](config.node, pluginRules)
	if err != nil {
		return nil, err
	}
	if settings.Get("cloud").String() != string(types.GKE) {
		return nil, manifest.Errorf(settings.Nearest("cloud"), "the cloud must be %s", types.GKE)
	}
	account, at := settings.Get("serviceAccount"), settings.At
	address := account.Get("name").String() + "@" + account.Get("projectId").String() + ".iam.gserviceaccount.com"
	node := manifest.NewMap(at).With(text("v1", at), "apiVersion").With(text("ServiceAccount", at), "kind").
		With(cmp.Or(settings.Get("kubernetesService"), manifest.NewMap(at)), "metadata").
		With(text(address, account.Position()), "metadata", "annotations", "iam.gke.io/gcp-service-account")
	return []generated{{resource: a.newResource(node)}}, nil
}

func (l *layer) runTransformer(a *assembly, config *resource) error {
	if config.apiVersion() != builtinAPIVersion {
		return l.transformWithProgram(a, config)
	}
	switch config.kind {
	case "HashTransformer":
		return a.addHashes()
	case "ValueAddTransformer":
		return l.addValue(a, config)
	case "PatchTransformer":
		settings, err := conform[types.Patch](config.node, pluginRules)
		if err != nil {
			return err
		}
		return l.applyPatch(a, settings)
	}
	settings, err := conform[builtinSettings](config.node, pluginRules)
	if err != nil {
		return err
	}
	specs := readFieldSpecs(settings.Get("fieldSpecs"))
	switch config.kind {
	case "AnnotationsTransformer":
		return a.addPairs(settings.Get("annotations"), specs)
	case "LabelTransformer":
		return a.addPairs(settings.Get("labels"), specs)
	case "ImageTagTransformer":
		return l.setImage(a, newImageSetter(specs), cmp.Or(settings.Get("imageTag"), manifest.NewMap(settings.At)))
	case "ReplicaCountTransformer":
		return a.setReplicas(cmp.Or(settings.Get("replica"), manifest.NewMap(settings.At)), specs)
	case "ReplacementTransformer":
		return l.applyReplacements(a, settings.Get("replacements"))
	case "PatchJson6902Transformer":
		return l.applyJSONPatch(a, settings, "jsonOp")
	case "PatchStrategicMergeTransformer":
		entries := settings.Get("paths").Items()
		if written := settings.Get("patches"); written != nil {
			entries = append(slices.Clip(entries), written)
		}
		return l.applyStrategicPatches(a, entries, settings.At)
	case "NamespaceTransformer":
		return a.runNamespaceTransformer(settings, specs)
	case "PrefixTransformer", "SuffixTransformer", "PrefixSuffixTransformer":
		return a.runAffixTransformer(config.kind, settings, specs)
	}
	return unknownBuiltin(config, "transformer", under("Annotations Hash ImageTag Label Namespace Patch PatchJson6902 "+
		"PatchStrategicMerge Prefix PrefixSuffix Replacement ReplicaCount Suffix ValueAdd", "Transformer"))
}

func (a *assembly) runNamespaceTransformer(settings *manifest.Node, specs fieldSpecs) error {
	subjects := settings.Get("setRoleBindingSubjects")
	if known := []string{defaultSubjectsOnly, allServiceAccounts, noSubjects}; subjects.String() != "" && !slices.Contains(known, subjects.Text) {
		return manifest.Errorf(subjects.At, "setRoleBindingSubjects must be one of %s", strings.Join(known, ", "))
	}
	return a.setNamespace(namespacing{settings.Get("metadata", "namespace"), specs, settings.Get("unsetOnly").True(), subjects.String()})
}

func (a *assembly) runAffixTransformer(kind string, settings *manifest.Node, specs fieldSpecs) error {
	if settings.Get("fieldSpecs") == nil {
		return manifest.Errorf(settings.At, "the %s has no fieldSpecs", kind).WithHint(`add "fieldSpecs: [{path: metadata/name}]"`)
	}
	if strings.Contains(kind, "Prefix") {
		if err := a.addAffix(settings.Get("prefix"), prefix, specs); err != nil {
			return err
		}
	}
	if strings.Contains(kind, "Suffix") {
		return a.addAffix(settings.Get("suffix"), suffix, specs)
	}
	return nil
}

func unknownBuiltin(config *resource, role, known string) error {
	return manifest.Errorf(config.node.Nearest("kind"), "%s is not a built-in %s", config.kind, role).
		WithHint("there are %s", strings.ReplaceAll(known, " ", ", ")).Suggest(config.kind, strings.Fields(known))
}
