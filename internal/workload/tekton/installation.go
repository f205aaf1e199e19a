package tekton

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// Installation describes the cluster's Tekton. The zero value is the newest
// release with its default settings.
type Installation struct {
	cluster.Tekton
	// OpenShift is true for OpenShift Pipelines.
	OpenShift bool
}

// InstalledIn returns the Tekton that a cluster has, or would have.
func InstalledIn(view *cluster.View) Installation {
	return Installation{Tekton: view.Tekton(), OpenShift: view.Platform == cluster.OpenShift}
}

func (i Installation) flag(name string, byDefault bool) bool {
	if value, err := strconv.ParseBool(i.FeatureFlags.Get(name).String()); err == nil {
		return value
	}
	return byDefault
}

const securityContextSetting = "set-security-context"

// securesInjected reports whether Tekton gives its own containers a securityContext. Releases that are in use differ,
// so with neither the flag nor a version it is taken not to, and the doubt is returned. OpenShift ships the older kind.
func (i Installation) securesInjected() (secures bool, doubt *manifest.Note) {
	if i.Version == "" && i.FeatureFlags.Get(securityContextSetting) == nil && !i.OpenShift {
		doubt = &manifest.Note{Text: "it depends on Tekton's feature flag " + securityContextSetting +
			", which is on by default from v1.16; set tektonVersion in the settings, or give the ConfigMap feature-flags with --cluster"}
	}
	return i.Has(cluster.TektonSecurityContextFlag) && i.flag(securityContextSetting, i.Version != "" && i.Has(cluster.TektonSecurityContextByDefault)), doubt
}

// overwrites reports whether Tekton sets HOME or workingDir, which the named flag turns off.
func (i Installation) overwrites(flag string) bool {
	return !i.Has(cluster.TektonImageHomeAlways) && !i.flag(flag, i.Has(cluster.TektonImageHomeByDefault))
}

func (i Installation) hasAssistant() bool {
	return i.FeatureFlags.Get("coschedule").String() != "disabled" &&
		!i.flag("disable-affinity-assistant", i.OpenShift && !i.Has(cluster.TektonAssistantOnForOpenShift))
}

// defaultAccount returns the service account of a run that names none. The
// name has no position unless config-defaults sets it.
func (i Installation) defaultAccount() *manifest.Node {
	if name := i.Defaults.Get("default-service-account"); name.String() != "" {
		return name
	}
	return manifest.NewString(cmp.Or(i.ServiceAccount, "default"), manifest.Position{})
}

// template reads a pod template that config-defaults holds as text.
func (i Installation) template(key string) (*manifest.Node, error) {
	text := i.Defaults.Get(key)
	if text.String() == "" {
		return nil, nil
	}
	documents, err := manifest.Parse(manifest.NewSource(key, []byte(text.Text)))
	if err != nil {
		return nil, unread(text.At, "Tekton's setting cannot be read: %v", err)
	}
	if len(documents) == 0 {
		return nil, nil
	}
	return documents[0].Placed(text.At), nil
}

// allowedEnv leaves out the variables of a pod template that config-defaults forbids.
func (i Installation) allowedEnv(env *manifest.Node) *manifest.Node {
	forbidden := strings.Fields(strings.ReplaceAll(i.Defaults.Get("default-forbidden-env").String(), ",", " "))
	return env.MapChildren(func(variable *manifest.Node) *manifest.Node {
		if slices.Contains(forbidden, variable.Get("name").String()) {
			return nil
		}
		return variable
	})
}
