package admit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

type object = map[string]any

// A generator makes pods and policies from so few values that they often meet.
type generator struct {
	*rand.Rand
	// modern allows the fields that Kubernetes 1.24 lacks.
	modern bool
}

func newGenerator(seed uint64, modern bool) generator {
	return generator{rand.New(rand.NewPCG(seed, 1)), modern}
}

func (g generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g generator) pick(values ...any) any { return values[g.IntN(len(values))] }

func (g generator) some(percent int, values ...string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(string) bool { return !g.chance(percent) })
}

// maybe sets a field to one of the values, that often in a hundred.
func (g generator) maybe(into object, percent int, key string, values ...any) {
	if g.chance(percent) {
		into[key] = g.pick(values...)
	}
}

func (g generator) seccomp() any {
	return g.pick(object{"type": "RuntimeDefault"}, object{"type": "RuntimeDefault"}, object{"type": "Unconfined"},
		object{"type": "Localhost", "localhostProfile": "audit.json"})
}

func (g generator) seLinux() any {
	return g.pick(object{"level": "s0:c1,c2"}, object{"level": "s0:c2,c1"}, object{"type": "spc_t"}, object{"type": "container_t", "role": "system_r"})
}

// pod asks for more as boldness goes from 0 to about 20. A hardened one starts from what "restricted" wants.
func (g generator) pod(name, namespace string, boldness int, hardened bool) object {
	context, annotations := object{}, object{}
	if hardened {
		context["runAsNonRoot"], context["seccompProfile"] = true, object{"type": "RuntimeDefault"}
	}
	g.maybe(context, 2*boldness, "runAsUser", 0, 1000, 1000, 2500)
	g.maybe(context, boldness, "runAsGroup", 0, 1000, 2500)
	g.maybe(context, boldness, "runAsNonRoot", true, false)
	g.maybe(context, 2*boldness, "fsGroup", 0, 1000, 2500)
	g.maybe(context, boldness, "supplementalGroups", []int{1000}, []int{0, 2500}, []int{})
	g.maybe(context, boldness, "seccompProfile", g.seccomp())
	g.maybe(context, boldness/2, "seLinuxOptions", g.seLinux())
	g.maybe(context, boldness/4, "fsGroupChangePolicy", "OnRootMismatch", "Never")
	g.maybe(context, boldness, "sysctls", []object{{"value": "1", "name": g.pick(
		"net.ipv4.tcp_syncookies", "net.core.somaxconn", "kernel.msgmax", "net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_rmem")}})
	g.maybe(annotations, boldness/2, "seccomp.security.alpha.kubernetes.io/pod", "runtime/default", "docker/default", "unconfined")
	g.maybe(annotations, boldness/3, "container.seccomp.security.alpha.kubernetes.io/main", "runtime/default", "unconfined")
	g.maybe(annotations, boldness/2, "container.apparmor.security.beta.kubernetes.io/main", "runtime/default", "unconfined", "localhost/app")

	spec := object{"securityContext": context, "serviceAccountName": g.pick("default", "app", "db"), "volumes": g.volumes(boldness)}
	for _, field := range []string{"hostNetwork", "hostPID", "hostIPC", "shareProcessNamespace"} {
		g.maybe(spec, boldness/3, field, true)
	}
	g.maybe(spec, 20, "automountServiceAccountToken", true, false)
	if g.modern {
		g.maybe(spec, boldness/2, "hostUsers", false)
		g.maybe(spec, boldness/4, "os", object{"name": "windows"}, object{"name": "linux"})
		g.maybe(context, boldness/3, "supplementalGroupsPolicy", "Strict", "Loose")
	} else {
		g.maybe(spec, boldness/2, "runtimeClassName", "landfall-a", "landfall-b")
	}
	containers := []object{g.container("main", 0, boldness, hardened)}
	if g.chance(30) {
		containers = append(containers, g.container("second", 1, boldness, hardened))
	}
	spec["containers"] = containers
	g.maybe(spec, 25, "initContainers", []object{g.container("init", 2, boldness, hardened && g.chance(80))})
	return object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": name, "namespace": namespace, "annotations": annotations}, "spec": spec}
}

func (g generator) volumes(boldness int) []object {
	volume := object{"emptyDir": object{}}
	if g.chance(3 * boldness) {
		volume = g.pick(
			object{"hostPath": object{"path": g.pick("/var/log", "/var/log/pods", "/var/logs", "/etc")}},
			object{"hostPath": object{"path": "/var/log/pods"}},
			object{"secret": object{"secretName": "s"}},
			object{"nfs": object{"server": "files", "path": "/"}},
			object{"cephfs": object{"monitors": []string{"ceph"}}},
			object{"csi": object{"driver": g.pick("one.example", "two.example")}},
			object{"flexVolume": object{"driver": g.pick("example/one", "example/two")}},
			object{"projected": object{"sources": []object{{"secret": object{"name": "s"}}}}},
		).(object)
	}
	volume["name"] = "data"
	return []object{volume}
}

func (g generator) container(name string, index, boldness int, hardened bool) object {
	context, capabilities := object{}, object{}
	if hardened {
		context["allowPrivilegeEscalation"], capabilities["drop"] = false, []string{"ALL"}
	}
	g.maybe(context, boldness, "runAsUser", 0, 1000, 1000, 2500, 2500, 1001, -1)
	g.maybe(context, boldness, "runAsGroup", 0, 1000, 2500)
	g.maybe(context, boldness, "runAsNonRoot", true, false)
	g.maybe(context, boldness/2, "privileged", true, false)
	g.maybe(context, boldness, "allowPrivilegeEscalation", true, false)
	g.maybe(context, boldness, "readOnlyRootFilesystem", true, false)
	g.maybe(context, boldness/3, "procMount", "Default", "Unmasked")
	g.maybe(context, boldness/2, "seccompProfile", g.seccomp())
	g.maybe(context, boldness/3, "seLinuxOptions", g.seLinux())
	g.maybe(capabilities, 2*boldness, "add", g.some(30, "NET_BIND_SERVICE", "NET_ADMIN", "CHOWN", "SETUID"), g.some(20, "CAP_SYS_ADMIN", "NET_BIND_SERVICE"))
	g.maybe(capabilities, boldness, "drop", g.some(40, "NET_RAW", "ALL", "CHOWN", "KILL"))
	if len(capabilities) > 0 {
		context["capabilities"] = capabilities
	}
	port, mount := object{"containerPort": 8080 + index}, object{"name": "data", "mountPath": "/data", "readOnly": g.chance(50)}
	g.maybe(port, boldness/2, "hostPort", 8080+index, 80+index)
	g.maybe(mount, boldness/8, "mountPropagation", "Bidirectional")
	container := object{"name": name, "image": "localhost/lab:busybox", "ports": []object{port}, "volumeMounts": []object{mount}}
	if len(context) > 0 {
		container["securityContext"] = context
	}
	return container
}

func (g generator) idRule(strategies ...any) object {
	rule := object{"rule": "RunAsAny"}
	g.maybe(rule, 45, "rule", strategies...)
	if rule["rule"] == "MustRunAs" || rule["rule"] == "MayRunAs" {
		rule["ranges"] = g.pick([]object{{"min": 1, "max": 65535}}, []object{{"min": 1000, "max": 1000}, {"min": 2000, "max": 3000}}, []object{{"min": 0, "max": 1500}})
	}
	return rule
}

func (g generator) psp(name string) object {
	spec := object{
		"runAsUser": g.idRule("MustRunAs", "MustRunAsNonRoot"), "seLinux": object{"rule": "RunAsAny"},
		"fsGroup": g.idRule("MustRunAs", "MayRunAs"), "supplementalGroups": g.idRule("MustRunAs", "MayRunAs"),
		"volumes": append(g.some(70, "secret", "projected", "hostPath", "nfs", "csi", "flexVolume", "cephFS"), "emptyDir"),
	}
	g.maybe(spec, 20, "volumes", []string{"*"})
	g.maybe(spec, 40, "runAsGroup", g.idRule("MustRunAs", "MayRunAs"))
	g.maybe(spec, 15, "seLinux", object{"rule": "MustRunAs", "seLinuxOptions": object{"level": "s0:c1,c2"}})
	for _, flag := range []string{"privileged", "hostNetwork", "hostPID", "hostIPC", "allowPrivilegeEscalation"} {
		g.maybe(spec, 70, flag, true, false)
	}
	g.maybe(spec, 15, "defaultAllowPrivilegeEscalation", false)
	g.maybe(spec, 15, "readOnlyRootFilesystem", true)
	g.maybe(spec, 20, "defaultAddCapabilities", []string{"CHOWN"})
	g.maybe(spec, 40, "requiredDropCapabilities", []string{"ALL"}, []string{"NET_RAW", "KILL"})
	g.maybe(spec, 70, "allowedCapabilities", []string{"NET_BIND_SERVICE", "SETUID"}, []string{"NET_ADMIN", "CAP_SYS_ADMIN"})
	if spec["requiredDropCapabilities"] == nil && spec["defaultAddCapabilities"] == nil {
		g.maybe(spec, 30, "allowedCapabilities", []string{"*"})
	}
	g.maybe(spec, 50, "hostPorts", []object{{"min": 8000, "max": 9000}, {"min": 80, "max": 80}})
	g.maybe(spec, 50, "allowedHostPaths", []object{{"pathPrefix": "/var/log", "readOnly": true}}, []object{{"pathPrefix": "/var/", "readOnly": true}, {"pathPrefix": "/var/log/pods"}})
	g.maybe(spec, 30, "allowedCSIDrivers", []object{{"name": "one.example"}})
	g.maybe(spec, 30, "allowedFlexVolumes", []object{{"driver": "example/one"}})
	g.maybe(spec, 30, "allowedUnsafeSysctls", []string{"net.core.*"})
	g.maybe(spec, 30, "forbiddenSysctls", []string{"kernel.*", "net.ipv4.tcp_syncookies"})
	g.maybe(spec, 20, "allowedProcMountTypes", []string{"Default", "Unmasked"})
	g.maybe(spec, 20, "runtimeClass", object{"allowedRuntimeClassNames": []string{"landfall-a"}},
		object{"allowedRuntimeClassNames": []string{"*"}, "defaultRuntimeClassName": "landfall-b"})
	annotations := object{}
	for _, profile := range []struct {
		prefix  string
		allowed []any
	}{
		{"seccomp.security.alpha.kubernetes.io/", []any{"*", "*", "docker/default,unconfined", "runtime/default"}},
		{"apparmor.security.beta.kubernetes.io/", []any{"runtime/default", "runtime/default,localhost/app"}},
	} {
		if g.chance(15 * len(profile.allowed)) {
			annotations[profile.prefix+"allowedProfileNames"] = g.pick(profile.allowed...)
			g.maybe(annotations, 60, profile.prefix+"defaultProfileName", "runtime/default")
		}
	}
	return object{"apiVersion": "policy/v1beta1", "kind": "PodSecurityPolicy", "metadata": object{"name": name, "annotations": annotations}, "spec": spec}
}

// grant returns a role and its binding in a namespace. Some are near misses.
func (g generator) grant(namespace string, index int, policies []string) []object {
	const rbac = "rbac.authorization.k8s.io"
	name := fmt.Sprint(namespace, "-", index)
	rule := object{
		"apiGroups":     []any{g.pick("policy", "policy", "policy", "extensions", "*", "apps")},
		"resources":     []any{g.pick("podsecuritypolicies", "podsecuritypolicies", "podsecuritypolicies", "*", "podsecuritypolicy")},
		"verbs":         []any{g.pick("use", "use", "use", "use", "*", "get")},
		"resourceNames": append(g.some(8, policies...), "*"),
	}
	subject := g.pick(
		object{"kind": "ServiceAccount", "name": g.pick("default", "app", "db")},
		object{"kind": "ServiceAccount", "name": "app", "namespace": g.pick(namespace, "default")},
		object{"kind": "ServiceAccount", "name": "replicaset-controller", "namespace": "kube-system"},
		object{"kind": "User", "name": g.pick("ada", "system:serviceaccount:"+namespace+":db")},
		object{"kind": "Group", "name": g.pick("system:serviceaccounts:"+namespace, "system:serviceaccounts", "system:authenticated", "builders")},
	)
	kind := g.pick("Role", "ClusterRole").(string)
	role := object{"apiVersion": rbac + "/v1", "kind": kind, "metadata": object{"name": name}, "rules": []object{rule}}
	if !strings.HasPrefix(kind, "Cluster") {
		role["metadata"] = object{"name": name, "namespace": namespace}
	}
	return []object{role, roleBinding(namespace, name, kind, name, subject)}
}

func roleBinding(namespace, name, roleKind, role string, subject any) object {
	return object{
		"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": object{"name": name, "namespace": namespace},
		"roleRef": object{"apiGroup": "rbac.authorization.k8s.io", "kind": roleKind, "name": role}, "subjects": []any{subject},
	}
}
