package finding

import "slices"

const permissionDenied = `permission denied|eacces|errno 13|accessdeniedexception|access to the path .* is denied`

func runManuals() []Manual {
	return slices.Concat(privilegeManuals(), fileManuals(), accountManuals(), limitManuals())
}

func privilegeManuals() []Manual {
	return []Manual{{
		Rule:    PortDenied,
		Stage:   StageRun,
		Summary: "The program may not bind a port below 1024",
		Cause: "A low port needs NET_BIND_SERVICE in the effective set, for root too. A non-root process does not " +
			"get it from `capabilities.add` alone. containerd 2 opens the low ports; containerd 1 and CRI-O do not.",
		Remedy:  "Listen on a high port and map it in the Service, or open the low ports with a sysctl that counts as safe.",
		Example: "spec:\n  securityContext:\n    sysctls:\n      - name: net.ipv4.ip_unprivileged_port_start\n        value: \"0\"\n",
		Symptoms: []string{
			"nginx: [emerg] bind() to 0.0.0.0:80 failed (13: Permission denied)",
			"listen tcp :443: bind: permission denied",
			"daemon: bind(7) failed errno=13 (Permission denied)",
		},
		signs: []string{
			`\bbind(ing)?\b.{0,80}(permission denied|errno=13)`, `permission denied.{0,80}\bbind\b`, `listen eacces`,
			`(listen|listening)\b.{0,60}permission denied`, `bindexception: permission denied`, `socketexception \(13\)`,
		},
	}, {
		Rule:    CapabilityMissing,
		Stage:   StageRun,
		Summary: "The program needs a capability that the container lacks",
		Cause: "Root is special only through its capabilities. With `drop: [ALL]`, from the pod or from its policy, " +
			"an entry script cannot `chown` its data or step down to another user.\n\n" +
			"A policy's `allowedCapabilities` only lets a pod ask for a capability. Allowing privileged pods " +
			"likewise changes nothing for a pod that does not ask to be one.",
		Remedy: "Keep ALL dropped and add back just what the finding lists, allowing the same in the policy. Or start " +
			"as the final user, so that the script has nothing to change. `landfall try` measures the smallest set.",
		Example: "securityContext:\n  capabilities:\n    drop: [ALL]\n    add: [CHOWN, SETGID, SETUID]\n",
		Symptoms: []string{
			"chown: changing ownership of '/var/lib/ldap': Operation not permitted",
			`error: failed switching to "postgres": operation not permitted`,
			"su-exec: setgroups: Operation not permitted",
			"ping: permission denied (are you root?)",
		},
		signs: []string{
			`(chown|chgrp|chroot|mknod|setgroups|set groups|initgroups|set(re|res|e)?[ug]id|capset|failed switching to|changing ownership).{0,120}(operation not permitted|eperm)`,
			`ping: .*(permission denied|operation not permitted)`, `could not set (real|effective) (user|group) id`,
			`permission denied \(you must be root\)`, `sysctl: permission denied`,
		},
		hints: []string{`operation not permitted|eperm`},
	}, {
		Rule:    EscalationBlocked,
		Stage:   StageRun,
		Summary: "The program needs to gain privileges, and the container forbids that",
		Cause: "`allowPrivilegeEscalation: false` sets no_new_privs. Set-uid bits then do nothing, so `sudo` and `su` " +
			"fail, and a program that a shell starts does not get its file capabilities.",
		Remedy: "Do the privileged work in the image's build or in an init container, and drop `sudo` from the script.",
		Symptoms: []string{
			`sudo: The "no new privileges" flag is set, which prevents sudo from running as root.`,
			"sudo: effective uid is not 0, is /usr/bin/sudo on a file system with the 'nosuid' option set",
		},
		signs: []string{`no new privileges`, `effective uid is not 0`, `must be suid to work properly`},
	}}
}

func fileManuals() []Manual {
	return []Manual{{
		Rule:    WriteDenied,
		Stage:   StageRun,
		Summary: "The program writes where its user may not",
		Cause: "The path belongs to another user. The kubelet never gives a volume to `runAsUser`: a new disk is " +
			"root's, mode 0755, and so is each folder that the runtime creates for a mount or a working directory. " +
			"An image's folders keep their owner when the cluster assigns another uid.",
		Remedy:  "For a claim, set `fsGroup`. For a folder of the image, mount an `emptyDir` on it or run as its owner.",
		Example: "spec:\n  securityContext:\n    fsGroup: 1000\n",
		Symptoms: []string{
			"mkdir: cannot create directory '/data/db': Permission denied",
			`nginx: [emerg] mkdir() "/var/cache/nginx/client_temp" failed (13: Permission denied)`,
		},
		signs: []string{
			`(mkdir|touch|(cannot|can.t|not|to) create|creating|writ(e|ing)|lock|remove|unlink|rename).{0,160}(` + permissionDenied + `)`,
			`(` + permissionDenied + `).{0,20}(mkdir|unlink|rename)`, `is not writ(e)?able`, `contains root-owned files`,
			`(chmod|changing permissions|change permissions).{0,120}operation not permitted`,
		},
		hints: []string{permissionDenied},
	}, {
		Rule:    ReadDenied,
		Stage:   StageRun,
		Summary: "The program reads a file that its user may not",
		Cause: "Files of a Secret or ConfigMap belong to root, so mode 0400 or 0600 shuts out every other user. " +
			"A mode without its leading zero is decimal: 440 is 0670.",
		Remedy:   "Set `fsGroup`, which makes the files readable by that group, or widen the mode.",
		Example:  "spec:\n  securityContext:\n    fsGroup: 1000\n  volumes:\n    - name: key\n      secret:\n        secretName: key\n        defaultMode: 0440\n",
		Symptoms: []string{"cat: can't open '/etc/tls/tls.key': Permission denied"},
		signs:    []string{`(\bcat:|\bread(ing)?\b|\bload(ing)?\b).{0,160}(` + permissionDenied + `)`},
		hints:    []string{permissionDenied},
	}, {
		Rule:    ReadOnlyFilesystem,
		Stage:   StageRun,
		Summary: "The program writes to a read-only file system",
		Cause: "With `readOnlyRootFilesystem`, every path outside a mount is read-only, the temporary folder too. " +
			"Secret, ConfigMap and projected volumes are always read-only.",
		Remedy:   "Mount an `emptyDir` on each folder that the program writes.",
		Example:  "volumeMounts:\n  - name: run\n    mountPath: /var/run\n",
		Symptoms: []string{"mkdir: can't create directory '/var/run/app': Read-only file system"},
		signs:    []string{`read-only file ?system`, `\berofs\b`, `no usable temporary directory`},
	}, {
		Rule:    WorkspaceConflict,
		Stage:   StageRun,
		Summary: "One container leaves files that a later one, as another user, cannot use",
		Cause: "New files are 0644 and new folders 0755, so only their owner can change them. `fsGroup` repairs " +
			"the modes once, when a pod mounts the volume. That helps the next task's pod, but not the next step " +
			"of the same pod, and not on storage that ignores `fsGroup`. It never changes the owner.\n\n" +
			"Different uids alone are not a finding: the later container must need what the earlier one wrote.",
		Remedy:   "Run all that share the volume as one user. In Tekton, set it in the run's pod template.",
		Example:  "taskRunTemplate:\n  podTemplate:\n    securityContext:\n      runAsUser: 65532\n      fsGroup: 65532\n",
		Symptoms: []string{"touch: /workspace/source/out/report: Permission denied"},
		signs:    []string{`/workspace/.{0,160}(` + permissionDenied + `)`, `(` + permissionDenied + `).{0,40}/workspace/`},
	}}
}

func accountManuals() []Manual {
	return []Manual{{
		Rule:    NoPasswdEntry,
		Stage:   StageRun,
		Summary: "The program needs an account for its uid, and the image has none",
		Cause: "ssh, initdb and other programs look their own uid up in /etc/passwd. CRI-O adds a line for an " +
			"unknown uid, unless the file is group-writable or mounted over. containerd never does.",
		Remedy: "Run as a uid that the image knows, or mount an /etc/passwd that has a line for it.",
		Symptoms: []string{
			"No user exists for uid 1000870000",
			"initdb: could not look up effective user ID 1001: user does not exist",
			"whoami: unknown uid 1001",
		},
		signs: []string{
			`no user exists for uid`, `could not look up effective user id`, `unknown (uid|userid) \d+`,
			`cannot find name for user id`, `getpwuid`, `uv_os_get_passwd`, `you do not exist in the passwd database`,
			`i have no name!`,
		},
	}, {
		Rule:    UserRejected,
		Stage:   StageRun,
		Summary: "The program insists on root, or refuses it",
		Cause: "The program or its script tests the uid itself, so no capability, mode or mount helps. `adduser`, " +
			"`addgroup` and `dpkg` take only root. PostgreSQL and Elasticsearch take anyone else.",
		Remedy: "Where it wants root, give the container a `command` that skips the step, and do that when the image is built. " +
			"Where it refuses root, set `runAsUser`.",
		Symptoms: []string{
			"addgroup: permission denied (are you root?)",
			"adduser: Only root may add a user or group to the system.",
			"initdb: error: cannot be run as root",
		},
		signs: []string{
			`(add|del)(user|group): permission denied`, `only root may`, `must be run as root`, `superuser privilege`, `may not be used by non-root`,
			`cannot be run as root`, `can ?not run \w+ as root`, `can't run as root`, `"root" execution of the postgresql server`, `how to run mysqld as root`,
		},
	}, {
		Rule:    OwnershipRejected,
		Stage:   StageRun,
		Summary: "The program rejects the owner or mode of its files",
		Cause: "The kernel would allow the access, but the program checks for itself. PostgreSQL must own its data " +
			"folder, git its repository, and ssh wants a key that nobody else can read. `fsGroup` does not change " +
			"the owner, and it widens the mode.",
		Remedy:  "Let the program create a subfolder of the volume, which it then owns, or run as the files' owner.",
		Example: "env:\n  - name: PGDATA\n    value: /var/lib/postgresql/data/pgdata\n",
		Symptoms: []string{
			`FATAL: data directory "/var/lib/postgresql/data" has wrong ownership`,
			"fatal: detected dubious ownership in repository at '/workspace/source'",
			"Permissions 0644 for '/home/git/.ssh/id_rsa' are too open.",
		},
		signs: []string{
			`has (wrong ownership|invalid permissions|group or world access)`, `dubious ownership`, `unsafe repository`,
			`are too open`, `unprotected private key file`, `bad (owner or permissions|ownership or modes)`,
			`must be accessible by owner only`, `must be owned by`,
		},
	}}
}

func limitManuals() []Manual {
	return []Manual{{
		Rule:    OutOfMemory,
		Stage:   StageRun,
		Summary: "The container goes past its memory limit",
		Cause: "The kernel kills a container whose processes need more than `resources.limits.memory`. Only `landfall try` " +
			"finds this, and only for starting, one connection and stopping.",
		Remedy:   "Raise the limit, or make the program's buffers, workers or heap smaller.",
		Symptoms: []string{"Last State: Terminated, Reason: OOMKilled, Exit Code: 137"},
		signs:    []string{`oomkilled`, `memory cgroup out of memory`},
	}}
}
