package predict

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/node"
	"landfall/internal/node/kernel"
	"landfall/internal/predict/dryrun"
	"landfall/internal/predict/programs"
	"landfall/internal/workload"
)

// meetDeclared has the container's last program do what the manifests say it
// is there for, as far as no script or configuration has said better: listen on
// the declared ports, read the mounted Secrets and write to the claims.
func (c *container) meetDeclared(p *dryrun.Process) dryrun.Status {
	for uid := range p.UnknownUsers {
		if uid != p.UID() && p.Doubt == "" {
			p.Doubt = "whether an unknown program that runs as another user does this"
		}
	}
	result := dryrun.Success
	if !p.Listens && (c.Container.Role == workload.Main || c.Container.Role == workload.Sidecar) {
		result = c.bindDeclared(p)
		if !p.Familiar && dryrun.Known(p.Name()) {
			result = result.And(programs.Daemon(p))
		}
	}
	for _, mount := range c.Mounts {
		info, exists := p.Stat(mount.Path)
		switch {
		case mount.Implicit && mount.Volume.Kind != node.ImageCopy || !exists || p.Used[info.Mount] || c.mayBeForAnotherStep(p, mount):
		case mount.Volume.Kind == node.Projected:
			result = result.And(readDeclared(p, mount.Path))
		case !p.Familiar && !mount.ReadOnly && info.IsDir():
			result = result.And(c.writeDeclared(p, mount))
		}
	}
	return result
}

// mayBeForAnotherStep allows for Tekton, which mounts every workspace in every step.
func (c *container) mayBeForAnotherStep(p *dryrun.Process, mount node.Mount) bool {
	if c.Pod.Workload.Task != nil && c.Container.Role == workload.Sidecar && mount.Volume.Kind != node.Projected {
		return true
	}
	names := func(text string) bool { return strings.Contains(text, mount.Path) }
	if c.Container.Role != workload.Step || names(p.Task.Dir) || slices.ContainsFunc(p.Args, names) || slices.ContainsFunc(slices.Collect(maps.Values(p.Env)), names) {
		return false
	}
	return slices.ContainsFunc(c.Pod.Workload.Containers, func(other workload.Container) bool {
		return other.Role == workload.Step && other.Name != c.Container.Name
	})
}

func (c *container) bindDeclared(p *dryrun.Process) dryrun.Status {
	var exposed []int
	for _, name := range slices.Sorted(maps.Keys(c.Image.Config.ExposedPorts)) {
		if port, err := strconv.Atoi(strings.Split(name, "/")[0]); err == nil {
			exposed = append(exposed, port)
		}
	}
	result := dryrun.Success
	for _, port := range c.Spec.Ports {
		p.Wording = dryrun.Wording{Assumption: "it is taken to listen on the ports that the container declares", Guess: p.Doubt}
		// A declared port binds nobody. It takes a second witness: a probe that fails without it, or what the program is told.
		if !c.probes(port) && !c.mentions(strconv.Itoa(int(port.ContainerPort))) && (!slices.Contains(exposed, int(port.ContainerPort)) || !c.runsAsShipped()) {
			p.Wording.Guess = "whether it really listens there"
		}
		if moved := p.Env["PORT"]; moved != "" && !c.declares(moved) {
			p.Wording.Guess = "whether it really listens there: PORT names another"
		}
		if port.Protocol != corev1.ProtocolSCTP {
			result = result.And(p.Bind(int(port.ContainerPort)))
		}
	}
	if len(c.Spec.Ports) == 0 && len(exposed) > 0 && c.runsAsShipped() && p.Task.Bind(slices.Max(exposed)) != nil {
		p.Wording = dryrun.Wording{Assumption: "it is taken to listen on the port that its image exposes", Guess: "whether it really listens there"}
		return p.Bind(slices.Min(exposed))
	}
	return result
}

func (c *container) declares(port string) bool {
	return slices.ContainsFunc(c.Spec.Ports, func(declared corev1.ContainerPort) bool { return strconv.Itoa(int(declared.ContainerPort)) == port })
}

func (c *container) probes(port corev1.ContainerPort) bool {
	return slices.ContainsFunc([]*corev1.Probe{c.Spec.ReadinessProbe, c.Spec.LivenessProbe, c.Spec.StartupProbe}, func(probe *corev1.Probe) bool {
		target := ""
		if probe != nil && probe.HTTPGet != nil {
			target = probe.HTTPGet.Port.String()
		} else if probe != nil && probe.TCPSocket != nil {
			target = probe.TCPSocket.Port.String()
		}
		return target != "" && (target == port.Name || target == strconv.Itoa(int(port.ContainerPort)))
	})
}

// mentions reports whether an argument or a variable's value ends in the port.
func (c *container) mentions(port string) bool {
	ends := func(text string) bool {
		before, found := strings.CutSuffix(text, port)
		return found && strings.TrimRight(before, "0123456789") == before
	}
	return slices.ContainsFunc(c.Argv, ends) || slices.ContainsFunc(c.Env, func(v node.Variable) bool { return ends(v.Value) })
}

// runsAsShipped reports whether nothing in the pod could move the image's port.
func (c *container) runsAsShipped() bool {
	configures := func(m node.Mount) bool { return !m.Implicit && m.Volume.Kind == node.Projected }
	setsPort := func(v node.Variable) bool {
		name := strings.ToUpper(v.Name)
		return v.At.Known() && slices.ContainsFunc([]string{"PORT", "LISTEN", "ADDR", "BIND", "URL", "OPTS", "ARGS", "SERVER"}, func(word string) bool { return strings.Contains(name, word) })
	}
	return !c.Pod.Workload.Job && len(c.Spec.Command)+len(c.Spec.Args) == 0 && !c.EnvOpen &&
		!slices.ContainsFunc(c.Mounts, configures) && !slices.ContainsFunc(c.Env, setsPort)
}

// readDeclared has the program read a mounted Secret or ConfigMap. Which of its files it needs is a
// guess, but a volume of which it can read nothing at all cannot serve whatever it is mounted for.
func readDeclared(p *dryrun.Process, folder string) dryrun.Status {
	files := filesAt(p, folder)
	p.Wording = dryrun.Wording{Assumption: "it is taken to read what is mounted for it", Guess: p.Doubt}
	if slices.ContainsFunc(files, func(name string) bool { return p.Task.Access(name, kernel.Read) == nil }) {
		p.Wording.Guess = "which of these files " + p.Describe() + " needs"
	}
	result := dryrun.Success
	for _, name := range files {
		result = result.And(p.Open(name))
	}
	return result
}

func filesAt(p *dryrun.Process, name string) (files []string) {
	defer p.Descend()()
	names, denial := p.Task.Forced().ReadDir(name)
	if denial != nil {
		return []string{name}
	}
	for _, child := range names {
		if !strings.HasPrefix(child, "..") {
			files = append(files, filesAt(p, path.Join(name, child))...)
		}
	}
	return files
}

// writeDeclared takes it that a claim is there to be written, unless someone has done so already.
func (c *container) writeDeclared(p *dryrun.Process, mount node.Mount) dryrun.Status {
	p.Wording = dryrun.Wording{Assumption: "it is taken to write to the claims that it mounts", Guess: "whether " + p.Describe() + " writes there"}
	switch {
	case mount.Volume.Kind == node.ImageCopy:
		// Where the pod gives it a place of its own, the image's is most likely a default that was moved.
		if slices.ContainsFunc(c.Mounts, func(m node.Mount) bool { return !m.Implicit && !m.ReadOnly && m.Volume.Kind != node.Projected }) {
			return dryrun.Success
		}
		p.Wording.Assumption = "its image declares a VOLUME there"
	case mount.Volume.Kind == node.Claim || mount.Volume.Kind == node.HostPath && mount.Volume.Top.Unknown == "":
		if c.sharedWithWriter(mount) {
			return dryrun.Success
		}
	default:
		return dryrun.Success
	}
	if top, _ := p.Stat(mount.Path); c.Container.Role == workload.Step && p.MayHold(top) || c.hasPlaceBelow(p, mount.Path) {
		return dryrun.Success
	}
	return p.WriteIn(mount.Path)
}

// hasPlaceBelow reports whether a folder holds anything that the program may write, or that a step may be there to read.
func (c *container) hasPlaceBelow(p *dryrun.Process, folder string) bool {
	names, _ := p.Task.Forced().ReadDir(folder)
	return slices.ContainsFunc(names, func(name string) bool {
		inner := path.Join(folder, name)
		info, _ := p.Stat(inner)
		return info.Origin == kernel.Written && c.Container.Role == workload.Step || name != "lost+found" && p.HoldsWritable(inner)
	})
}

// sharedWithWriter reports whether another of the pod's containers, under another user, may be the one that writes a volume.
func (c *container) sharedWithWriter(mount node.Mount) bool {
	return slices.ContainsFunc(c.Pod.Processes, func(other *node.Process) bool {
		serves := other.Container.Role == workload.Main || other.Container.Role == workload.Sidecar
		return serves && other.User.Value != c.User.Value &&
			slices.ContainsFunc(other.Mounts, func(m node.Mount) bool { return m.Volume == mount.Volume && !m.ReadOnly })
	})
}
