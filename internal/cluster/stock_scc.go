package cluster

import "slices"

// The SCCs of a new OpenShift cluster, each told by how it differs from
// another. The facts are those of openshift/cluster-kube-apiserver-operator and
// tektoncd/operator; a release is N of 4.N.

func strategy(name string) fields { return fields{"type": name} }

func stockVolumes(release int, more ...string) []string {
	volumes := append([]string{"configMap", "downwardAPI", "emptyDir", "persistentVolumeClaim", "projected", "secret"}, more...)
	for name, since := range map[string]int{"ephemeral": 12, "csi": 13, "image": 20} {
		if release >= since {
			volumes = append(volumes, name)
		}
	}
	slices.Sort(volumes)
	return slices.Compact(volumes)
}

func stockSCCs(release int) map[string]fields {
	free, fixed, all := strategy("RunAsAny"), strategy("MustRunAs"), []string{"*"}
	restricted := fields{
		"runAsUser": strategy("MustRunAsRange"), "seLinuxContext": fixed, "fsGroup": fixed, "supplementalGroups": free,
		"requiredDropCapabilities": []string{"KILL", "MKNOD", "SETUID", "SETGID"},
		"allowPrivilegeEscalation": true, "volumes": stockVolumes(release),
	}
	anyUser := restricted.with(fields{"runAsUser": free, "fsGroup": free, "requiredDropCapabilities": []string{"MKNOD"}})
	hostNetwork := fields{"allowHostNetwork": true, "allowHostPorts": true}
	wholeHost := hostNetwork.with(fields{"allowHostPID": true, "allowHostIPC": true, "allowHostDirVolumePlugin": true})
	hostMount := anyUser.with(fields{"allowHostDirVolumePlugin": true, "volumes": stockVolumes(release, "hostPath", "nfs")})

	sccs := map[string]fields{
		"restricted":       restricted,
		"nonroot":          restricted.with(fields{"runAsUser": strategy("MustRunAsNonRoot"), "fsGroup": free}),
		"anyuid":           anyUser.with(fields{"priority": 10, "groups": []string{"system:cluster-admins"}}),
		"hostnetwork":      restricted.with(hostNetwork).with(fields{"supplementalGroups": fixed}),
		"hostaccess":       restricted.with(wholeHost).with(fields{"volumes": stockVolumes(release, "hostPath")}),
		"hostmount-anyuid": hostMount.with(fields{"users": []string{"system:serviceaccount:openshift-infra:pv-recycler-controller"}}),
		"privileged": wholeHost.with(fields{
			"runAsUser": free, "seLinuxContext": free, "fsGroup": free, "supplementalGroups": free,
			"allowPrivilegedContainer": true, "allowPrivilegeEscalation": true,
			"allowedCapabilities": all, "allowedUnsafeSysctls": all, "seccompProfiles": all, "volumes": all,
			"users":  []string{"system:admin", "system:serviceaccount:openshift-infra:build-controller"},
			"groups": []string{"system:cluster-admins", "system:nodes", mastersGroup},
		}),
	}
	if release < 11 {
		sccs["restricted"] = restricted.with(fields{"groups": []string{authenticatedGroup}})
		return sccs
	}
	for _, name := range []string{"restricted", "nonroot", "hostnetwork"} {
		sccs[name+"-v2"] = sccs[name].with(fields{
			"requiredDropCapabilities": []string{"ALL"}, "allowedCapabilities": []string{"NET_BIND_SERVICE"},
			"allowPrivilegeEscalation": false, "seccompProfiles": []string{"runtime/default"},
		})
	}
	if release >= 17 {
		sccs["hostmount-anyuid-v2"] = hostMount.with(fields{"seLinuxContext": free})
	}
	if release >= 20 {
		sccs["restricted-v3"] = sccs["restricted-v2"].with(inUserNamespace(1000))
		sccs["nested-container"] = inUserNamespace(0).with(fields{
			"seLinuxContext":      fixed.with(fields{"seLinuxOptions": fields{"type": "container_engine_t"}}),
			"allowedCapabilities": []string{"SETUID", "SETGID"}, "allowPrivilegeEscalation": true,
			"seccompProfiles": all, "volumes": stockVolumes(release),
		})
	}
	return sccs
}

func inUserNamespace(lowestID int) fields {
	const highestID = 65534
	groups := strategy("MustRunAs").with(fields{"ranges": []fields{{"min": lowestID, "max": highestID}}})
	return fields{
		"userNamespaceLevel": "RequirePodLevel", "fsGroup": groups, "supplementalGroups": groups,
		"runAsUser": strategy("MustRunAsRange").with(fields{"uidRangeMin": lowestID, "uidRangeMax": highestID}),
	}
}

// pipelinesSCC is that of the OpenShift Pipelines of the release's time.
func pipelinesSCC(release int) fields {
	scc := stockSCCs(release)["anyuid"].with(fields{"fsGroup": strategy("MustRunAs"), "volumes": stockVolumes(oldestOpenShift)})
	if release < 11 {
		return scc
	}
	return scc.with(fields{
		"allowedCapabilities": []string{"SETFCAP"}, "allowPrivilegeEscalation": false,
		"volumes": stockVolumes(oldestOpenShift, "csi", "ephemeral"),
	})
}
