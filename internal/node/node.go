// Package node does what the kubelet and the container runtime do with an admitted pod.
//
// Node.Prepare takes the pod and returns, for each container, the process that would
// start: its credentials and where each came from, its arguments, environment and
// mounts, and the reasons why it would not start at all. Disks then holds the state
// of volumes through time, and gives each container a kernel.Task to make calls with.
package node

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit"
	"landfall/internal/cluster"
	"landfall/internal/finding"
	"landfall/internal/image"
	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/settings"
	"landfall/internal/workload"
)

// Options describe the surroundings of one root's pods.
type Options struct {
	Cluster *cluster.View
	Images  *image.Store
	Storage []settings.Storage
	// MayGainKeys, which may be nil, reports whether a controller may add keys to a ConfigMap or a Secret.
	MayGainKeys func(manifest.Object) bool
}

// A Node prepares the pods of one root. It is safe for concurrent use.
type Node struct {
	Options
	runtime Runtime
}

// New returns the node that the pods of one root land on.
func New(options Options) *Node {
	return &Node{Options: options, runtime: runtimeOf(options.Cluster.Profile)}
}

// A Pod is an admitted pod as a node would set it up. Treat it as read-only.
type Pod struct {
	Workload *workload.Pod
	Verdict  *admit.Verdict
	Spec     *corev1.PodSpec // after admission
	Runtime  Runtime

	// Processes has one entry for each of Workload.Containers, in that order.
	Processes []*Process
	// Volumes are those of the pod's volumes that some container mounts.
	Volumes []*Volume
	Network kernel.Network
	// NetworkWhy says where Network.UnprivilegedPortStart comes from.
	NetworkWhy manifest.Note
	// FSGroup is nil if the pod has none.
	FSGroup *ID
	// MaxID is the last id that the pod's user namespace maps, or 0 if it has none.
	MaxID int64

	// Findings are those of the start stage.
	Findings  []finding.Finding
	Unchecked []finding.Unchecked

	node    *Node
	values  values
	stopped bool // by something that concerns all its containers
}

// A Process is what one container would start.
type Process struct {
	Pod       *Pod
	Container *workload.Container
	Spec      *corev1.Container // after admission
	// Image is nil for an injected container and where Pod.Unchecked says why.
	// There is then nothing to follow.
	Image *image.Image
	// Starts is false where the kubelet or the runtime refuses the container.
	Starts bool

	User, Group ID
	// Groups are the supplementary groups, sorted. They are complete only if GroupsKnown.
	Groups      []ID
	GroupsKnown bool
	// Caps is the container's set, which becomes the bounding set.
	Caps    kernel.Caps
	CapsWhy []manifest.Note
	// NoNewPrivsWhy is empty unless escalation is forbidden.
	NoNewPrivsWhy []manifest.Note
	// Credentials are those with which the command is executed.
	Credentials kernel.Credentials
	// Running are those that the entry point has once it runs.
	Running kernel.Credentials

	// Argv is the command and its arguments. Here and in Env and Dir,
	// placeholder.Unknown stands for each part that only the run will know.
	Argv []string
	// ArgvAt is the field that gives the command: command, args, or else image.
	ArgvAt manifest.Position
	Env    []Variable
	// EnvOpen is true where an envFrom could not be read, so that any variable may be set.
	EnvOpen bool
	Dir     string

	ReadOnlyRoot bool
	// ReadOnlyRootWhy is empty unless ReadOnlyRoot is set.
	ReadOnlyRootWhy []manifest.Note
	// Mounts are in the order of mounting. They include what the runtime adds, but for /proc, /sys and /dev.
	Mounts []Mount

	accounts accounts
	own      environment // the variables that the kubelet sends
}

// An ID is a uid or gid, with the reason for it.
type ID struct {
	Value int64
	Known bool   // false where the image is needed and unread
	Name  string // in the image, if it has one
	// From is the origin in a few words, such as "image USER" or "pod runAsUser".
	From string
	Why  []manifest.Note
	// StandIn marks an id from a range that the real namespace will have another of.
	StandIn bool
}

// String returns the id as id(1) prints it: "0(root)", or "?" if it is not known.
func (id ID) String() string {
	switch {
	case !id.Known:
		return "?"
	case id.Name == "":
		return fmt.Sprint(id.Value)
	}
	return fmt.Sprintf("%d(%s)", id.Value, id.Name)
}

// values says what stands for the things that the manifests do not give away.
type values int

const (
	symbolic     values = iota // placeholder.Unknown
	placeholders               // plausible text, for a real run
	withSecrets                // the same, but Secrets have their own values
)

// Prepare sets up a pod that admission did not refuse.
func (n *Node) Prepare(ctx context.Context, pod *workload.Pod, verdict *admit.Verdict) *Pod {
	return n.prepare(ctx, pod, verdict, symbolic)
}

// Concrete returns the pod as a real run needs it: the downward API has values, and
// so do Secrets, which are placeholders unless reveal is set. Nothing of its
// arguments, environment or files may then be shown.
func (p *Pod) Concrete(ctx context.Context, reveal bool) *Pod {
	if reveal {
		return p.node.prepare(ctx, p.Workload, p.Verdict, withSecrets)
	}
	return p.node.prepare(ctx, p.Workload, p.Verdict, placeholders)
}

func (n *Node) prepare(ctx context.Context, source *workload.Pod, verdict *admit.Verdict, values values) *Pod {
	pod := &Pod{Workload: source, Verdict: verdict, Spec: &verdict.Pod.Spec, Runtime: n.runtime, node: n, values: values}
	pod.setUpSandbox()
	for i := range source.Containers {
		container := &source.Containers[i]
		if spec := containerNamed(pod.Spec, container.Name); spec != nil {
			process := &Process{Pod: pod, Container: container, Spec: spec, Starts: true}
			pod.Processes = append(pod.Processes, process)
			process.prepare(ctx)
		}
	}
	for _, process := range pod.Processes {
		process.Starts = process.Starts && !pod.stopped
	}
	return pod
}

func (p *Process) prepare(ctx context.Context) {
	p.pull(ctx)
	p.readAccounts(ctx)
	p.setIdentity()
	p.setCapabilities()
	p.setEnvironment()
	p.setCommand()
	p.setMounts()
	p.checkNonRoot()
	p.forgetUnknowns()
	p.checkNodeLabels()
	p.checkMemoryLimit()
	p.checkStart(ctx)
}

// Process returns the process of the container with that name in the pod, or nil.
func (p *Pod) Process(name string) *Process {
	for _, process := range p.Processes {
		if process.Container.Name == name {
			return process
		}
	}
	return nil
}

func containerNamed(spec *corev1.PodSpec, name string) *corev1.Container {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			if containers[i].Name == name {
				return &containers[i]
			}
		}
	}
	return nil
}

func (p *Pod) security() *corev1.PodSecurityContext {
	if p.Spec.SecurityContext == nil {
		return &corev1.PodSecurityContext{}
	}
	return p.Spec.SecurityContext
}

func (p *Process) security() *corev1.SecurityContext {
	if p.Spec.SecurityContext == nil {
		return &corev1.SecurityContext{}
	}
	return p.Spec.SecurityContext
}

func isTrue(flag *bool) bool {
	return flag != nil && *flag
}

func isFalse(flag *bool) bool {
	return flag != nil && !*flag
}

func note(at manifest.Position, format string, args ...any) manifest.Note {
	return manifest.Note{At: at, Text: fmt.Sprintf(format, args...)}
}

func remark(format string, args ...any) manifest.Note {
	return note(manifest.Position{}, format, args...)
}
