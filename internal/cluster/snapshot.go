package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"landfall/internal/manifest"
)

// Snapshot is what prediction needs of a live cluster.
type Snapshot struct {
	// Text is a YAML stream. It is the same for as long as those needs are.
	Text []byte
	// Objects counts the objects in it.
	Objects int
	// Unknown names the kinds that the user may not list in full.
	Unknown []string
}

// A reading is the result of asking for one kind.
type reading struct {
	items []*manifest.Node
	// listed is the header's item for what was read in full, if anything was.
	listed    string
	forbidden bool
}

// TakeSnapshot reads the cluster. What the user may not read is recorded as
// unknown; any other failure gives no snapshot at all.
func TakeSnapshot(ctx context.Context, connection *Connection) (*Snapshot, error) {
	server, err := newAPI(connection)
	if err != nil {
		return nil, err
	}
	facts, err := server.identify(ctx)
	if err != nil {
		return nil, err
	}
	resources := slices.DeleteFunc(snapshotResources(), func(r resource) bool { return !facts.serves(r) })
	readings := make([]reading, len(resources))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(4)
	for i, r := range resources {
		readers.Go(func() (err error) {
			readings[i], err = server.read(ctx, r, connection.Namespace)
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	return assemble(facts, resources, readings)
}

func (a api) read(ctx context.Context, r resource, namespace string) (reading, error) {
	if r.only != nil {
		return a.readNamed(ctx, r, r.only)
	}
	items, err := a.list(ctx, r.path(""))
	switch {
	case err == nil || apierrors.IsNotFound(err):
		return reading{items: items, listed: r.kind}, nil
	case !apierrors.IsForbidden(err):
		return reading{}, err
	case r.kind == namespaceKind:
		own, err := a.readNamed(ctx, r, []key{{name: namespace}})
		if !own.forbidden {
			own.listed = r.kind + "/" + namespace
		}
		own.forbidden = true
		return own, err
	case clusterScoped(r.kind):
		return reading{forbidden: true}, nil
	}
	// A user with few rights can often still read their own namespace.
	items, err = a.list(ctx, r.path(namespace))
	if apierrors.IsForbidden(err) {
		return reading{forbidden: true}, nil
	}
	return reading{items, r.kind + "/" + namespace, true}, err
}

func (a api) readNamed(ctx context.Context, r resource, names []key) (reading, error) {
	var result reading
	for _, k := range names {
		item, err := a.get(ctx, r.path(k.namespace)+"/"+k.name)
		switch {
		case err == nil:
			result.items = append(result.items, item)
		case apierrors.IsForbidden(err):
			result.forbidden = true
		case !apierrors.IsNotFound(err):
			return reading{}, err
		}
	}
	return result, nil
}

func assemble(facts serverFacts, resources []resource, readings []reading) (*Snapshot, error) {
	const forbidden = "its user may not read it"
	objects, listed, unknown := []manifest.Object{{}}, []string{}, fields{}
	for i, r := range resources {
		first := len(objects)
		for _, item := range readings[i].items {
			objects = append(objects, r.essence(item))
		}
		slices.SortFunc(objects[first:], func(a, b manifest.Object) int {
			return cmp.Or(cmp.Compare(a.Namespace(), b.Namespace()), cmp.Compare(a.Name(), b.Name()))
		})
		if readings[i].listed != "" {
			listed = append(listed, readings[i].listed)
		}
		if readings[i].forbidden {
			unknown[r.kind] = forbidden
		}
	}
	head := fields{
		"apiVersion": headerVersion, "kind": headerKind, "platform": facts.platform,
		"kubernetes": fmt.Sprintf("1.%d", facts.minor), "listed": listed, "objects": len(objects) - 1,
	}
	if facts.runtime != "" {
		head["runtime"] = facts.runtime
	}
	if facts.nodesForbidden {
		unknown["Node"] = forbidden
	}
	if len(unknown) > 0 {
		head["unknown"] = unknown
	}
	objects[0].Node = head.node()
	text, err := manifest.EmitYAML(objects)
	return &Snapshot{Text: text, Objects: len(objects) - 1, Unknown: slices.Sorted(maps.Keys(unknown))}, err
}

type serverFacts struct {
	platform       Platform
	minor          int
	runtime        Runtime
	groups         []string
	nodesForbidden bool
}

// serves goes by discovery, as a request for an absent kind may be forbidden rather than not found.
func (f serverFacts) serves(r resource) bool {
	if r.kind == PSP && f.minor > lastWithPSP {
		return false
	}
	return r.needs == "" || slices.Contains(f.groups, r.needs)
}

func (a api) identify(ctx context.Context) (serverFacts, error) {
	facts := serverFacts{platform: Kubernetes}
	version, err := a.get(ctx, "/version")
	if err != nil {
		return facts, err
	}
	release, ok := version.Get("gitVersion").String(), false
	if facts.minor, ok = minorVersion(release); !ok || facts.minor == 0 {
		// A build from source has no release in its gitVersion.
		if facts.minor, ok = minorVersion("1." + version.Get("minor").String()); !ok {
			return facts, fmt.Errorf("%s reports no Kubernetes version", a.host)
		}
	}
	discovery, err := a.get(ctx, "/apis")
	if err != nil {
		return facts, err
	}
	for _, group := range discovery.Get("groups").Items() {
		facts.groups = append(facts.groups, group.Get("name").String())
	}
	// Nodes are large, and the first few tell the runtime.
	nodes, err := a.get(ctx, "/api/v1/nodes", "limit", "20")
	if facts.nodesForbidden = apierrors.IsForbidden(err); err != nil && !facts.nodesForbidden {
		return facts, err
	}
	facts.runtime = runtimeOf(nodes.Get("items").Items())
	switch {
	case slices.Contains(facts.groups, "security.openshift.io"):
		facts.platform = OpenShift
	case strings.Contains(release, "-gke.") && strings.HasPrefix(nodes.Get("items", "0", "metadata", "name").String(), "gk3-"):
		facts.platform = Autopilot
	case strings.Contains(release, "-gke."):
		facts.platform = GKE
	}
	return facts, nil
}

// runtimeOf returns the runtime of most nodes, or "" if landfall knows none of them.
func runtimeOf(nodes []*manifest.Node) Runtime {
	var most Runtime
	counts := map[Runtime]int{}
	for _, node := range nodes {
		name, version, _ := strings.Cut(node.Get("status", "nodeInfo", "containerRuntimeVersion").String(), "://")
		runtime := Containerd2
		switch {
		case name == "cri-o":
			runtime = CRIO
		case name != "containerd":
			continue
		case strings.HasPrefix(strings.TrimPrefix(version, "v"), "1."):
			runtime = Containerd1
		}
		if counts[runtime]++; counts[runtime] > counts[most] {
			most = runtime
		}
	}
	return most
}
