package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"landfall/internal/cluster"
	"landfall/internal/manifest"
)

const userAgent = "landfall"

// kubeFlags are kubectl's flags for reaching a cluster.
type kubeFlags struct {
	kubeconfig string
	// namespace is the value of -n, or "".
	namespace string
	overrides clientcmd.ConfigOverrides
}

// register adds all but --as and --as-group, which in most commands say who
// creates bare Pods and must not change whom the connection acts as.
func (f *kubeFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the namespace of objects that name none")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: $KUBECONFIG, else ~/.kube/config)")
	flags.StringVar(&f.overrides.CurrentContext, "context", "", "the kubeconfig context to use")
	flags.StringVar(&f.overrides.Timeout, "request-timeout", "", "how long to wait for one request to the cluster, such as 30s")
}

// registerImpersonation adds --as and --as-group, with kubectl's meaning.
func (f *kubeFlags) registerImpersonation(flags *pflag.FlagSet) {
	flags.StringVar(&f.overrides.AuthInfo.Impersonate, "as", "", "the `user` to impersonate")
	flags.StringArrayVar(&f.overrides.AuthInfo.ImpersonateGroups, "as-group", nil, "a `group` to impersonate (repeatable)")
}

// errNoContext is the cause of connect's error when nothing names a cluster.
var errNoContext = errors.New("no cluster is chosen")

// connect resolves the flags as kubectl does, but never falls back to localhost.
// It sends no request.
func (f *kubeFlags) connect() (*cluster.Connection, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil
	overrides := f.overrides
	overrides.Context.Namespace = f.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, manifest.Errorf(manifest.Position{}, "%w", errNoContext).
			WithHint("give --kubeconfig or --context, or choose a context with `kubectl config use-context`")
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.UserAgent = userAgent
	return &cluster.Connection{Config: config, Namespace: namespace}, nil
}
