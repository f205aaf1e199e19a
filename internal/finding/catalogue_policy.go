package finding

func policyManuals() []Manual {
	return []Manual{{
		Rule:    LimitExceeded,
		Stage:   StageAdmission,
		Summary: "A LimitRange of the namespace refuses the pod or the claim",
		Cause: "A request or a limit is outside the range that the namespace allows, or one that the range bounds is not set. " +
			"The range's defaults are filled in first, so a default limit can also be below a request that was written.",
		Remedy:  "Set the request and the limit within the range, or widen the LimitRange.",
		Example: "resources:\n  requests: {cpu: 100m, memory: 256Mi}\n  limits: {cpu: 500m, memory: 512Mi}\n",
		Symptoms: []string{
			`pods "web-" is forbidden: maximum cpu usage per Container is 2, but limit is 3`,
			`pods "web-" is forbidden: memory max limit to request ratio per Container is 2, but provided ratio is 4.000000`,
		},
		signs: []string{`(maximum|minimum) \S+ usage per \w+ is`, `max limit to request ratio per`},
	}, {
		Rule:    QuotaExceeded,
		Stage:   StageAdmission,
		Summary: "A ResourceQuota of the namespace refuses the object",
		Cause: "The object alone asks for more than the quota allows in all, or a container does not state a request or " +
			"a limit that the quota counts. What other objects use at the time is known only to the cluster.",
		Remedy: "Ask for less, or raise the quota. Give every container, init containers too, the requests and limits " +
			"that the quota counts, or add a LimitRange with defaults.",
		Symptoms: []string{
			`pods "web-" is forbidden: exceeded quota: compute, requested: requests.cpu=3, used: requests.cpu=0, limited: requests.cpu=2`,
			`pods "web-" is forbidden: failed quota: compute: must specify limits.memory for: web`,
		},
		signs: []string{`(exceeded|failed) quota: `},
	}, {
		Rule:    ClassRefused,
		Stage:   StageAdmission,
		Summary: "A priority, runtime or storage class is missing, or does not allow this",
		Cause: "The pod names a PriorityClass or a RuntimeClass that does not exist, or sets a priority, an overhead or a " +
			"node selector that contradicts its class. Or a claim grows, and its StorageClass does not allow that.",
		Remedy: "Correct the name, and leave `priority`, `preemptionPolicy` and `overhead` to the class. " +
			"To grow a claim, set `allowVolumeExpansion: true` in a class whose driver can do it.",
		Symptoms: []string{
			`pods "web-" is forbidden: no PriorityClass with name hihg was found`,
			`pods "web-" is forbidden: pod rejected: RuntimeClass "gvisor" not found`,
			`only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize`,
		},
		signs: []string{
			`no priorityclass with name`, `priority admission controller computed`, `pod rejected: .*runtimeclass`,
			`conflict: runtimeclass\.scheduling`, `only dynamically provisioned pvc can be resized`,
		},
	}, {
		Rule:    PolicyDenied,
		Stage:   StageAdmission,
		Summary: "An admission policy denies the object or its pods",
		Cause: "A policy of the cluster matches the object and one of its rules does not hold, or the rule cannot be " +
			"evaluated and the policy fails closed. A policy sees the object with its defaults and all mutations.\n\n" +
			"If it denies only the pod, the workload applies cleanly and then stays at zero replicas.",
		Remedy: "Change the object as the policy's message says, or leave it out of what the policy matches.",
		Symptoms: []string{
			`ValidatingAdmissionPolicy 'replicas' with binding 'replicas' denied request: at most five replicas`,
			`admission webhook "validate.kyverno.svc-fail" denied the request`,
			`admission webhook "validation.gatekeeper.sh" denied the request`,
		},
		signs: []string{`policy '[^']*'( with binding '[^']*')? denied request`, `admission webhook "[^"]*(kyverno|gatekeeper)[^"]*" denied the request`},
	}}
}
