package finding

func startManuals() []Manual {
	return []Manual{{
		Rule:    RootForbidden,
		Stage:   StageStart,
		Summary: "The container must not be root, and would be",
		Cause: "`runAsNonRoot` is true, set by the pod or by its policy, and the user is 0: either `runAsUser` " +
			"says so, or nothing names a user. The pod is admitted and waits in CreateContainerConfigError.",
		Remedy:  "Set `runAsUser` to a uid that the image can work as, or give the image a numeric `USER`.",
		Example: "securityContext:\n  runAsNonRoot: true\n  runAsUser: 65532\n",
		Symptoms: []string{
			"container has runAsNonRoot and image will run as root",
			"container's runAsUser breaks non-root policy",
		},
		signs: []string{`image will run as root`, `breaks non-root policy`},
	}, {
		Rule:    UserUnverifiable,
		Stage:   StageStart,
		Summary: "The image's user is a name, so the kubelet cannot tell that it is not root",
		Cause: "`runAsNonRoot` is true and the image says `USER NAME`. The kubelet never opens the image's " +
			"/etc/passwd, so it refuses every name, even `nobody`.",
		Remedy:   "Set `runAsUser` to that user's number, or write the number in the image's `USER`.",
		Example:  "securityContext:\n  runAsNonRoot: true\n  runAsUser: 65534\n",
		Symptoms: []string{"container has runAsNonRoot and image has non-numeric user (app), cannot verify user is non-root"},
		signs:    []string{`image has non-numeric user`, `cannot verify user is non-root`},
	}, {
		Rule:    UserUnknown,
		Stage:   StageStart,
		Summary: "The image names a user that its /etc/passwd lacks",
		Cause: "The runtime looks a named `USER` up in the image's own /etc/passwd. A multi-stage build often " +
			"creates the user in one stage and ships another.",
		Remedy:  "Set `runAsUser`, which needs no account, or copy /etc/passwd into the image's last stage.",
		Example: "securityContext:\n  runAsUser: 10001\n",
		Symptoms: []string{
			"CreateContainerError: failed to generate spec: no users found",
			"unable to find user app: no matching entries in passwd file",
		},
		signs: []string{`no users found`, `unable to find user`, `no matching entries in passwd file`},
	}, {
		Rule:    GroupWithoutUser,
		Stage:   StageStart,
		Summary: "The pod sets a group and no user, which containerd refuses",
		Cause: "The pod's own `securityContext` also applies to its sandbox, which has no image to take a user " +
			"from. What the containers set does not help. CRI-O accepts such a pod.",
		Remedy:   "Set `runAsUser` beside `runAsGroup`, or move `runAsGroup` to the containers.",
		Example:  "spec:\n  securityContext:\n    runAsUser: 1000\n    runAsGroup: 3000\n",
		Symptoms: []string{`FailedCreatePodSandBox: user group "3000" is specified without user`},
		signs:    []string{`is specified without user`, `runasgroup is specified without a runasuser`},
	}, {
		Rule:    ExecDenied,
		Stage:   StageStart,
		Summary: "The container's command cannot be executed",
		Cause: "The file is missing, this user may not execute it or reach its folder, or it carries a file " +
			"capability that the container has dropped. The kernel refuses such a file even if the program " +
			"would never use the capability.",
		Remedy: "Correct the command, run as a user who may execute the file, or add back the capability that " +
			"the file carries. A script from a ConfigMap needs `defaultMode: 0755`.",
		Example: "securityContext:\n  capabilities:\n    drop: [ALL]\n    add: [NET_BIND_SERVICE]\n",
		Symptoms: []string{
			`unable to start container process: exec: "/app/run": permission denied`,
			"exec /usr/bin/caddy: operation not permitted",
			`exec: "server": executable file not found in $PATH`,
		},
		signs: []string{
			`(^|[^-])exec:? "?[^ ]+"?: (stat [^ ]+: )?(permission denied|operation not permitted|no such file or directory)`,
			`executable file .*not found in \$path`, `exec (user|container) process.*(permission denied|operation not permitted)`,
			`bad interpreter`, `exec format error`,
		},
	}, {
		Rule:    WorkdirDenied,
		Stage:   StageStart,
		Summary: "The container's user cannot enter its working directory",
		Cause: "The working directory, or a folder above it, is closed to this user. Images that work in a " +
			"private home folder fail this way when the cluster assigns another uid.",
		Remedy:   "Set `workingDir` to a folder that the user may enter, or run as the folder's owner.",
		Example:  "workingDir: /\n",
		Symptoms: []string{`chdir to cwd ("/home/nonroot") set in config.json failed: permission denied`},
		signs:    []string{`chdir to cwd`, `chdir(: | to .*)permission denied`, `getcwd.*permission denied`},
	}, {
		Rule:    MissingReference,
		Stage:   StageStart,
		Summary: "A pod or another object needs an object or a key that will not be there",
		Cause: "A Secret, ConfigMap, key, claim, account, Service, role or task is missing. The cluster may hold what the " +
			"repository lacks, so this is reported only with evidence: a near miss in the input, a file that nothing lists, an object " +
			"that lacks the key, or a snapshot. A probe may also name a port that its container lacks.\n\n" +
			"A common cause is a generated name. Kustomize adds the hash only to references that it knows, in the same namespace.",
		Remedy: "Correct the name or key, put both objects in one namespace, or mark the reference `optional: true`.",
		Symptoms: []string{
			`CreateContainerConfigError: secret "db" not found`,
			"couldn't find key password in Secret demo/db",
			`MountVolume.SetUp failed for volume "config" : configmap "app" not found`,
		},
		signs: []string{
			`(secrets?|configmaps?|persistentvolumeclaims?|serviceaccounts?|namespaces) "[^"]+" not found`, `couldn't find key`,
			`references non-existent (secret|config) key`, `error looking up service account`, `couldntgettask|couldntgetpipeline`,
		},
	}, {
		Rule:    ImageMissing,
		Stage:   StageStart,
		Summary: "The image cannot be pulled as it is named",
		Cause: "The registry answered that it has no such tag or digest, the image has no build for the node's " +
			"platform, or the reference is malformed. An image that landfall merely cannot reach is listed as unchecked.",
		Remedy: "Correct the reference, in the kustomization's `images` if that sets it, or push the image first.",
		Symptoms: []string{
			"ErrImagePull: manifest unknown",
			"no match for platform in manifest",
			"InvalidImageName: invalid reference format",
		},
		signs: []string{
			`errimagepull`, `imagepullbackoff`, `manifest unknown`, `no match for platform`, `no matching manifest for`,
			`invalidimagename`, `failed to pull image`,
		},
	}, {
		Rule:    StartRefused,
		Stage:   StageStart,
		Summary: "The kubelet or the runtime cannot create the container",
		Cause: "The pod asks for something that this node cannot give: `supplementalGroupsPolicy: Strict` on " +
			"containerd 1, a capability that CRI-O does not know, an id outside the pod's user namespace, a folder " +
			"mounted on a file, an image with no command, or a memory limit of a few bytes. Or it selects nodes by an `os` or `arch` that no kubelet writes.",
		Remedy: "Change the field that the finding names. If the nodes have another runtime, say so with `--runtime`.",
		Symptoms: []string{
			"SupplementalGroupsPolicyNotSupported",
			`CreateContainerError: unknown capability "CAP_NET_BIND" to add`,
			"failed to generate spec: no command specified",
		},
		signs: []string{
			`supplementalgroupspolicynotsupported`, `unknown capability`, `no command specified`,
			`error mounting .*not a directory`, `mount a directory onto a file`,
		},
	}}
}
