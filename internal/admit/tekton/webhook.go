package tekton

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tektoncd/pipeline/pkg/apis/config"
	"knative.dev/pkg/apis"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

// A webhook is that of one installation.
type webhook struct {
	cluster.Tekton
	identity []byte
	// lenient is set where the settings are not known. It allows all that any settings do.
	configured, lenient *config.Config
}

func newWebhook(installed cluster.Tekton) *webhook {
	flags, defaults := dataOf(installed.FeatureFlags), dataOf(installed.Defaults)
	w := &webhook{Tekton: installed, configured: configOf(flags, defaults)}
	w.identity = fmt.Append(nil, installed.Version, flags, defaults)
	if installed.Version != "" && installed.Has(cluster.TektonStable) {
		return w
	}
	open := map[string]string{"enable-api-fields": config.AlphaAPIFields}
	for _, flag := range []string{config.EnableCELInWhenExpression, config.EnableArtifacts, config.EnableParamEnum, config.EnableConciseResolverSyntax, config.EnableKubernetesSidecar} {
		open[flag] = "true"
	}
	unbounded := map[string]string{"default-timeout-minutes": "0", "default-max-matrix-combinations-count": "1000000"}
	maps.Copy(open, flags)
	maps.Copy(unbounded, defaults)
	w.lenient = configOf(open, unbounded)
	return w
}

func dataOf(data *manifest.Node) map[string]string {
	values := map[string]string{}
	for _, field := range data.Fields() {
		values[field.Key] = field.String()
	}
	return values
}

// configOf leaves out each setting that the linked release cannot read.
func configOf(flags, defaults map[string]string) *config.Config {
	settings := config.FromContextOrDefaults(context.Background())
	settings.FeatureFlags, settings.Defaults = parsed(flags, config.NewFeatureFlagsFromMap), parsed(defaults, config.NewDefaultsFromMap)
	return settings
}

func parsed[T any](data map[string]string, parse func(map[string]string) (*T, error)) *T {
	readable := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		readable[key] = data[key]
		if _, err := parse(readable); err != nil {
			delete(readable, key)
		}
	}
	settings, _ := parse(readable) // it has just been read
	return settings
}

// errorsUnder returns what the webhook says of a new object.
func errorsUnder(settings *config.Config, object resource) []*apis.FieldError {
	ctx := apis.WithinCreate(config.ToContext(context.Background(), settings))
	object = object.DeepCopyObject().(resource)
	object.SetDefaults(ctx)
	return object.Validate(ctx).Filter(apis.ErrorLevel).WrappedErrors()
}
