package node

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/manifest"
	"landfall/internal/node/kernel"
	"landfall/internal/placeholder"
)

// maxExpanded is the kernel's MAX_ARG_STRLEN. It bounds variables that refer to each other.
const maxExpanded = 128 << 10

// A Variable is one entry of a process's environment.
type Variable struct {
	Name, Value string
	At          manifest.Position // zero for what the image or the runtime sets
}

// Getenv returns the value of a variable, and whether it is known to be set.
func (p *Process) Getenv(name string) (string, bool) {
	for _, variable := range p.Env {
		if variable.Name == name {
			return variable.Value, true
		}
	}
	return "", false
}

// An environment keeps variables in the order in which they were first set.
type environment struct {
	list  []Variable
	index map[string]int
}

func (e *environment) set(variable Variable) {
	if at, ok := e.index[variable.Name]; ok {
		e.list[at] = variable
		return
	}
	if e.index == nil {
		e.index = map[string]int{}
	}
	e.index[variable.Name], e.list = len(e.list), append(e.list, variable)
}

func (p *Process) setEnvironment() {
	var all environment
	all.set(Variable{Name: "PATH", Value: kernel.DefaultPath})
	all.set(Variable{Name: "HOSTNAME", Value: p.Pod.Hostname()})
	if p.Image != nil {
		for _, entry := range p.Image.Config.Env {
			name, value, _ := strings.Cut(entry, "=")
			all.set(Variable{Name: name, Value: value})
		}
	}
	p.own = p.ownVariables()
	for _, variable := range p.own.list {
		all.set(variable)
	}
	if at, ok := all.index["HOME"]; !ok || all.list[at].Value == "" {
		home := "/"
		if account := p.accounts.userWithID(p.User.Value); account != nil {
			home = cmp.Or(account.Home, home)
		}
		all.set(Variable{Name: "HOME", Value: home})
	}
	p.Env = all.list
}

// ownVariables returns what the kubelet sends. Only these can be referred to as $(NAME).
func (p *Process) ownVariables() environment {
	var env environment
	env.set(Variable{Name: "KUBERNETES_SERVICE_HOST", Value: p.Pod.atRunTime(loopback)})
	env.set(Variable{Name: "KUBERNETES_SERVICE_PORT", Value: "443"})
	for i, from := range p.Spec.EnvFrom {
		at := p.Container.At("envFrom", strconv.Itoa(i))
		var data keyedData
		if from.ConfigMapRef != nil {
			data = p.lookUp(reference{kind: configMapKind, name: from.ConfigMapRef.Name, optional: isTrue(from.ConfigMapRef.Optional), at: at})
		} else if from.SecretRef != nil {
			data = p.lookUp(reference{kind: secretKind, name: from.SecretRef.Name, optional: isTrue(from.SecretRef.Optional), at: at})
		}
		p.EnvOpen = p.EnvOpen || !data.listed
		for _, key := range slices.Sorted(maps.Keys(data.values)) {
			env.set(Variable{Name: from.Prefix + key, Value: p.Pod.text(data.values[key]), At: data.positionOf(key, at)})
		}
	}
	for i, variable := range p.Spec.Env {
		at := p.Container.At("env", strconv.Itoa(i))
		if variable.ValueFrom == nil {
			env.set(Variable{Name: variable.Name, Value: p.expand(variable.Value, env), At: at})
		} else if value, ok := p.valueFrom(variable.ValueFrom, p.Container.At("env", strconv.Itoa(i), "valueFrom")); ok {
			env.set(Variable{Name: variable.Name, Value: value, At: at})
		}
	}
	return env
}

func (p *Process) valueFrom(source *corev1.EnvVarSource, at manifest.Position) (value string, set bool) {
	var ref reference
	switch {
	case source.ConfigMapKeyRef != nil:
		from := source.ConfigMapKeyRef
		ref = reference{kind: configMapKind, name: from.Name, keys: []string{from.Key}, optional: isTrue(from.Optional), at: at}
	case source.SecretKeyRef != nil:
		from := source.SecretKeyRef
		ref = reference{kind: secretKind, name: from.Name, keys: []string{from.Key}, optional: isTrue(from.Optional), at: at}
	case source.FieldRef != nil:
		return p.Pod.field(source.FieldRef.FieldPath), true
	case source.ResourceFieldRef != nil:
		return p.Pod.atRunTime(resourceValue(p.Spec, source.ResourceFieldRef)), true
	default:
		return p.Pod.atRunTime(someText), true
	}
	data := p.lookUp(ref)
	if content, ok := data.values[ref.keys[0]]; ok {
		return p.Pod.text(content), true
	}
	if ref.optional && (data.listed || p.Pod.values != symbolic) {
		return "", false
	}
	return p.Pod.atRunTime(someText), true
}

// expand replaces $(NAME) as the kubelet does: $$ is one $, and an unset name stays as written.
func (p *Process) expand(text string, env environment) string {
	var out strings.Builder
	for added := 0; ; {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		end := -1
		if strings.HasPrefix(after, "(") {
			end = strings.IndexByte(after, ')')
		}
		if end < 0 {
			out.WriteByte('$')
			text = strings.TrimPrefix(after, "$")
			continue
		}
		value := p.substitute(after[1:end], env)
		added += len(value)
		if added > maxExpanded {
			return placeholder.Unknown
		}
		out.WriteString(value)
		text = after[end+1:]
	}
}

func (p *Process) substitute(name string, env environment) string {
	if at, ok := env.index[name]; ok {
		return env.list[at].Value
	}
	// An envFrom that could not be read may set it. A name in lower case is more likely a shell's command.
	if p.EnvOpen && p.Pod.values == symbolic && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == "" {
		return placeholder.Unknown
	}
	return "$(" + name + ")"
}

func (p *Process) setCommand() {
	var command, args []string
	p.ArgvAt, p.Dir = p.Container.At("image"), "/"
	if p.Image != nil {
		command, args, p.Dir = p.Image.Config.Entrypoint, p.Image.Config.Cmd, path.Join("/", p.Image.Config.WorkingDir)
	}
	if len(p.Spec.Args) > 0 {
		args, p.ArgvAt = p.Expand(p.Spec.Args), p.Container.At("args")
	}
	if len(p.Spec.Command) > 0 {
		command, args, p.ArgvAt = p.Expand(p.Spec.Command), p.Expand(p.Spec.Args), p.Container.At("command")
	}
	if script := p.Container.Script; script != nil {
		p.ArgvAt = script.At
	}
	if slices.Equal(command, []string{""}) { // how a Dockerfile clears its base's ENTRYPOINT
		command = nil
	}
	p.Argv = slices.Concat(command, args)
	if p.Spec.WorkingDir != "" {
		p.Dir = path.Join("/", p.Spec.WorkingDir)
	}
}

// Expand replaces $(NAME) in the words of a command, as the kubelet does.
func (p *Process) Expand(words []string) []string {
	expanded := make([]string, len(words))
	for i, word := range words {
		expanded[i] = p.expand(word, p.own)
	}
	return expanded
}
