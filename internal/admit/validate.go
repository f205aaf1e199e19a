package admit

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"landfall/internal/admit/policy"
	"landfall/internal/workload"
)

// A validator collects what the API server's own validation says of a pod's
// names, mounts and security settings. Source: Kubernetes, pkg/apis/core/validation.
type validator struct {
	pod     *corev1.Pod
	version int
	found   []policy.Violation
}

func (r *review) validate() {
	v := &validator{pod: r.Pod, version: r.cluster.Kubernetes}
	v.names()
	if r.source.Task == nil { // a step may count on the volumes of a pod template that is not in sight
		v.mounts()
	}
	if len(v.found) > 0 && r.takenForPatch() {
		return
	}
	for _, c := range policy.Containers(r.Pod) {
		v.container(c)
	}
	v.podContext()
	v.hostSharing()
	if r.isWindows() {
		v.windows()
	}
	// Another tool fills a placeholder in before the server sees it.
	r.Violations = slices.DeleteFunc(v.found, func(v policy.Violation) bool { return workload.IsPlaceholder(v.Value) })
	if len(r.Violations) > 0 {
		r.Policy = nil
		r.refuse(fmt.Sprintf("Pod %q is invalid: %s", r.Pod.Name, aggregate(entriesOf(r.Violations))), r.summarize("the API server finds it invalid"))
	}
}

// add records a fault. The complaint is the server's kind of error, such as "Forbidden".
func (v *validator) add(c *policy.Container, path []string, complaint string, value any, text string, remedy policy.Remedy) {
	violation := policy.Violation{Field: path[len(path)-1], Path: path, Text: text, Remedy: remedy}
	if c != nil {
		violation.Container = c.Name
	}
	if i := slices.Index(path, "securityContext"); i >= 0 && i+1 < len(path) {
		violation.Field = serverPath(path[i+1:])
	} else if violation.Field == "name" {
		violation.Field = serverPath(path[len(path)-3:])
	}
	violation.Entry = serverPath(path) + ": " + complaint
	if value != nil {
		violation.Value = fmt.Sprint(value)
		violation.Entry += fmt.Sprintf(": %#v", value)
	}
	if text != "" {
		violation.Entry += ": " + text
	} else {
		violation.Text = strings.ToLower(complaint)
	}
	v.found = append(v.found, violation)
}

func serverPath(path []string) string {
	var text strings.Builder
	for i, step := range path {
		if _, err := strconv.Atoi(step); err == nil {
			text.WriteString("[" + step + "]")
			continue
		}
		if i > 0 {
			text.WriteByte('.')
		}
		text.WriteString(step)
	}
	return text.String()
}

const (
	invalid   = "Invalid value"
	forbidden = "Forbidden"
)

// ownField leads to a field of a container's own security context, or of the pod's for nil.
func ownField(c *policy.Container, keys ...string) []string {
	if c == nil {
		return append([]string{"spec", "securityContext"}, keys...)
	}
	return append(c.Path("securityContext"), keys...)
}

func (v *validator) id(c *policy.Container, id *int64, keys ...string) {
	if id != nil && (*id < 0 || *id > math.MaxInt32) {
		v.add(c, ownField(c, keys...), invalid, *id, "must be between 0 and 2147483647, inclusive", policy.Unset)
	}
}

func oneOf[T ~string](v *validator, c *policy.Container, value *T, keys []string, allowed ...string) {
	if value != nil && !slices.Contains(allowed, string(*value)) {
		v.add(c, ownField(c, keys...), "Unsupported value", string(*value), `supported values: "`+strings.Join(allowed, `", "`)+`"`, policy.Correct)
	}
}

// names covers the names by which the later stages tell containers and volumes apart.
func (v *validator) names() {
	unique := func(seen map[string]bool, c *policy.Container, name string, path []string) {
		if name == "" {
			v.add(c, path, "Required value", nil, "", policy.Correct)
		} else if seen[name] {
			v.add(c, path, "Duplicate value", name, "", policy.Correct)
		}
		seen[name] = true
	}
	volumes, containers := map[string]bool{}, map[string]bool{}
	for i, volume := range v.pod.Spec.Volumes {
		unique(volumes, nil, volume.Name, []string{"spec", "volumes", strconv.Itoa(i), "name"})
	}
	for _, c := range policy.Containers(v.pod) {
		unique(containers, c, c.Name, c.Path("name"))
	}
}

func (v *validator) mounts() {
	volumes := map[string]bool{}
	for _, volume := range v.pod.Spec.Volumes {
		if workload.IsPlaceholder(volume.Name) {
			return
		}
		volumes[volume.Name] = true
	}
	for _, c := range policy.Containers(v.pod) {
		taken := map[string]bool{}
		for i, mount := range c.VolumeMounts {
			if !volumes[mount.Name] {
				v.add(c, c.Path("volumeMounts", strconv.Itoa(i), "name"), "Not found", mount.Name, "", policy.Correct)
			}
			if taken[mount.MountPath] {
				v.add(c, c.Path("volumeMounts", strconv.Itoa(i), "mountPath"), invalid, mount.MountPath, "must be unique", policy.Correct)
			}
			taken[mount.MountPath] = true
		}
	}
}

func (v *validator) container(c *policy.Container) {
	context := c.Context()
	privileged := context.Privileged != nil && *context.Privileged
	for i, mount := range c.VolumeMounts {
		if mode := mount.MountPropagation; mode != nil && *mode == corev1.MountPropagationBidirectional && !privileged {
			v.add(c, c.Path("volumeMounts", strconv.Itoa(i), "mountPropagation"), forbidden, nil,
				"Bidirectional mount propagation is available only to privileged containers", policy.Redesign)
		}
	}
	v.id(c, context.RunAsUser, "runAsUser")
	v.id(c, context.RunAsGroup, "runAsGroup")
	oneOf(v, c, context.ProcMount, []string{"procMount"}, "Default", "Unmasked")
	if mount := context.ProcMount; mount != nil && *mount == corev1.UnmaskedProcMount && !v.inUserNamespace() {
		v.add(c, ownField(c, "procMount"), invalid, string(*mount), "`hostUsers` must be false to use `Unmasked`", policy.Unset)
	}
	v.profiles(c, context.SeccompProfile, context.AppArmorProfile)
	if escalation := context.AllowPrivilegeEscalation; escalation != nil && !*escalation {
		const opening = "cannot set `allowPrivilegeEscalation` to false and "
		if privileged {
			v.add(c, ownField(c, "allowPrivilegeEscalation"), invalid, false, opening+"`privileged` to true", policy.Unset)
		}
		if slices.Contains(c.Adds(), "CAP_SYS_ADMIN") {
			v.add(c, ownField(c, "allowPrivilegeEscalation"), invalid, false, opening+"`capabilities.Add` CAP_SYS_ADMIN", policy.Unset)
		}
	}
}

func (v *validator) profiles(c *policy.Container, seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile) {
	if seccomp != nil {
		v.profile(c, "seccompProfile", "seccomp", string(seccomp.Type), seccomp.LocalhostProfile)
		key := corev1.SeccompPodAnnotationKey
		if c != nil {
			key = corev1.SeccompContainerAnnotationKeyPrefix + c.Name
		}
		if annotated := policy.SeccompField(v.pod.Annotations[key]); annotated != nil && annotated.Type != seccomp.Type {
			v.add(c, ownField(c, "seccompProfile", "type"), forbidden, nil, "seccomp type in annotation and field must match", policy.Correct)
		}
	}
	if appArmor != nil {
		v.profile(c, "appArmorProfile", "AppArmor", string(appArmor.Type), appArmor.LocalhostProfile)
	}
}

func (v *validator) profile(c *policy.Container, field, title, kind string, file *string) {
	if kind == "" {
		v.add(c, ownField(c, field, "type"), "Required value", nil, "type is required when "+field+" is set", policy.Correct)
	} else {
		oneOf(v, c, &kind, []string{field, "type"}, "Localhost", "RuntimeDefault", "Unconfined")
	}
	if kind == "Localhost" && file == nil {
		v.add(c, ownField(c, field, "localhostProfile"), "Required value", nil, "must be set when "+title+" type is Localhost", policy.Correct)
	} else if kind != "Localhost" && file != nil {
		v.add(c, ownField(c, field, "localhostProfile"), invalid, *file, "can only be set when "+title+" type is Localhost", policy.Unset)
	}
}

func (v *validator) podContext() {
	context := v.pod.Spec.SecurityContext
	v.id(nil, context.FSGroup, "fsGroup")
	v.id(nil, context.RunAsUser, "runAsUser")
	v.id(nil, context.RunAsGroup, "runAsGroup")
	for i, group := range context.SupplementalGroups {
		v.id(nil, &group, "supplementalGroups", strconv.Itoa(i))
	}
	for i := range context.Sysctls {
		v.sysctl(context.Sysctls, i)
	}
	oneOf(v, nil, context.FSGroupChangePolicy, []string{"fsGroupChangePolicy"}, "Always", "OnRootMismatch")
	v.profiles(nil, context.SeccompProfile, context.AppArmorProfile)
	oneOf(v, nil, context.SupplementalGroupsPolicy, []string{"supplementalGroupsPolicy"}, "Merge", "Strict")
}

const (
	sysctlPattern = `^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`
	// sinceSysctlNamespaces is the release from which the server, not the kubelet, refuses a sysctl of a shared namespace.
	sinceSysctlNamespaces = 29
)

var sysctlName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(sysctlPattern) })

func (v *validator) sysctl(all []corev1.Sysctl, i int) {
	name, path := all[i].Name, ownField(nil, "sysctls", strconv.Itoa(i), "name")
	dotted := strings.ReplaceAll(name, "/", ".")
	ofIPC := dotted == "kernel.sem" || strings.HasPrefix(dotted, "kernel.shm") || strings.HasPrefix(dotted, "kernel.msg") || strings.HasPrefix(dotted, "fs.mqueue.")
	switch {
	case !sysctlName().MatchString(name):
		v.add(nil, path, invalid, name, "must have at most 253 characters and match regex "+sysctlPattern, policy.Correct)
	case slices.ContainsFunc(all[:i], func(earlier corev1.Sysctl) bool { return earlier.Name == name }):
		v.add(nil, path, "Duplicate value", name, "", policy.Correct)
	case v.version < sinceSysctlNamespaces:
	case v.pod.Spec.HostNetwork && strings.HasPrefix(dotted, "net."):
		v.add(nil, path, invalid, name, "may not be specified when 'hostNetwork' is true", policy.Redesign)
	case v.pod.Spec.HostIPC && ofIPC:
		v.add(nil, path, invalid, name, "may not be specified when 'hostIPC' is true", policy.Redesign)
	}
}

func (v *validator) inUserNamespace() bool {
	return v.pod.Spec.HostUsers != nil && !*v.pod.Spec.HostUsers
}

func (v *validator) hostSharing() {
	spec := &v.pod.Spec
	if share := spec.ShareProcessNamespace; share != nil && *share && spec.HostPID {
		v.add(nil, []string{"spec", "shareProcessNamespace"}, invalid, true, "ShareProcessNamespace and HostPID cannot both be enabled", policy.Unset)
	}
	for _, c := range policy.Containers(v.pod)[len(spec.InitContainers):] {
		for i, port := range c.Ports {
			if spec.HostNetwork && port.HostPort != port.ContainerPort {
				v.add(c, c.Path("ports", strconv.Itoa(i), "hostPort"), invalid, port.HostPort, "must match `containerPort` when `hostNetwork` is true", policy.Unset)
			}
		}
	}
	if v.inUserNamespace() {
		for _, field := range policy.HostNamespaces(v.pod) {
			v.add(nil, []string{"spec", field}, forbidden, nil, "when `hostUsers` is false", policy.Redesign)
		}
	}
}

// windows refuses the fields that mean something only on Linux.
func (v *validator) windows() {
	refuse := func(c *policy.Container, set map[string]bool) {
		for _, field := range slices.Sorted(maps.Keys(set)) {
			if set[field] {
				v.add(c, ownField(c, field), forbidden, nil, "cannot be set for a windows pod", policy.Unset)
			}
		}
	}
	p := v.pod.Spec.SecurityContext
	refuse(nil, map[string]bool{
		"runAsUser": p.RunAsUser != nil, "runAsGroup": p.RunAsGroup != nil, "fsGroup": p.FSGroup != nil, "sysctls": len(p.Sysctls) > 0,
		"supplementalGroups": p.SupplementalGroups != nil, "seLinuxOptions": p.SELinuxOptions != nil, "seccompProfile": p.SeccompProfile != nil,
	})
	for _, c := range policy.Containers(v.pod) {
		own := c.Context()
		refuse(c, map[string]bool{
			"runAsUser": own.RunAsUser != nil, "runAsGroup": own.RunAsGroup != nil, "capabilities": own.Capabilities != nil,
			"privileged": own.Privileged != nil, "allowPrivilegeEscalation": own.AllowPrivilegeEscalation != nil,
			"readOnlyRootFilesystem": own.ReadOnlyRootFilesystem != nil, "seLinuxOptions": own.SELinuxOptions != nil, "seccompProfile": own.SeccompProfile != nil,
		})
	}
}
