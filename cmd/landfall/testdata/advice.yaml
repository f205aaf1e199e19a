# Each case is a pod, the advice that check gives it, and one change for each way to follow that advice.
# A change replaces single fields of security, container and pod; null removes one. advice_test.go has the images.

# Running
- advice: listen on a port of 1024 or above, or set the pod's sysctl net.ipv4.ip_unprivileged_port_start to 80
  script: httpd -p 80
  security: &user {runAsUser: 1000}
  applied:
  - script: httpd -p 8080
  - pod: {securityContext: {sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "80"}]}}
- advice: add CHOWN to the container's securityContext.capabilities
  script: chown 5 /var/cache/app
  security: &noCaps {capabilities: {drop: [ALL]}}
  applied: [{security: &chown {capabilities: {drop: [ALL], add: [CHOWN]}}}]
- advice: add CHOWN to the container's securityContext.capabilities, and see that PodSecurityPolicy strict lists them under allowedCapabilities; ALL can stay dropped
  script: chown 5 /var/cache/app
  flags: &psp [--cluster, kubernetes-1.24]
  objects:
  - &policy
    apiVersion: policy/v1beta1
    kind: PodSecurityPolicy
    metadata: {name: strict}
    spec: &rules {requiredDropCapabilities: [ALL], volumes: ["*"], runAsUser: &any {rule: RunAsAny}, seLinux: *any, fsGroup: *any, supplementalGroups: *any}
  - &role {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [policy], resources: [podsecuritypolicies], verbs: [use]}]}
  - &binding
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: r}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}
    subjects: [{kind: ServiceAccount, name: default}]
  applied: [{security: *chown, objects: [{<<: *policy, spec: {<<: *rules, allowedCapabilities: [CHOWN]}}, *role, *binding]}]
- advice: leave out the chown, and give the files their owner in the image or with fsGroup
  script: chown 1000 /v; touch /v/x
  security: *user
  container: &onVolume {volumeMounts: [{name: v, mountPath: /v}]}
  pod: &scratch {volumes: [{name: v, emptyDir: {}}]}
  applied: [{script: touch /v/x, pod: {securityContext: {fsGroup: 1000}}}]
- advice: start the container as root with the capability, or keep the program from making this call
  script: chroot / true
  security: *user
  applied: [{security: {runAsUser: 0}}, {script: "true"}]
- advice: "do this when the image is built or in an init container, or set allowPrivilegeEscalation: true"
  script: sudo touch /etc/x
  security: {runAsUser: 1000, allowPrivilegeEscalation: false}
  applied: [{security: {allowPrivilegeEscalation: true}}]
  unrun: sudo is a stand-in
- advice: run as a uid that the image knows, or add uid 7 to its /etc/passwd
  script: whoami
  security: {runAsUser: 7}
  applied: [{security: *user}, {image: mended}]
- advice: give the container a command that skips this step, and do it when the image is built if it is needed
  script: addgroup shop; true
  security: {runAsUser: 1000, readOnlyRootFilesystem: true}
  applied: [{script: "true"}]
- advice: set runAsUser to the uid of the program's own account
  script: initdb -D /tmp/db
  applied: [{security: *user}]
  unrun: initdb is a stand-in
- advice: make /srv/plain executable, or run it with sh
  script: /srv/plain
  applied: [{image: mended}, {script: sh /srv/plain}]
- advice: copy it to an emptyDir and chmod it there, or give it a private mode at every start
  script: '[ "$(stat -L -c %a /m/key)" = 600 ] || exit 1'
  container: &onMap {volumeMounts: [{name: m, mountPath: /m}]}
  pod: &mapped {volumes: [{name: m, configMap: {name: m}}]}
  objects: &map [{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {key: "#!/bin/sh"}}]
  applied:
  - script: 'cp /m/key /tmp/key; chmod 600 /tmp/key; [ "$(stat -c %a /tmp/key)" = 600 ] || exit 1'
  - pod: &private {volumes: [{name: m, configMap: {name: m, defaultMode: 0o600}}]}

# A read-only file system
- advice: write somewhere else, such as an emptyDir, or mount a volume there that is not read-only
  script: touch /m/x
  container: *onMap
  pod: *mapped
  objects: *map
  applied: [{script: touch /tmp/x}, {pod: {volumes: [{name: m, emptyDir: {}}]}}]
- advice: leave out the write, and set it with the pod's securityContext.sysctls, on the node, or in a privileged init container
  script: echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
  applied: [{script: "true", pod: {securityContext: {sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "0"}]}}}]
- advice: set workingDir, or the program's own folder, to a volume
  script: redis-server --appendonly yes
  security: &readOnly {readOnlyRootFilesystem: true}
  applied: [{container: {workingDir: /v, <<: *onVolume}, pod: *scratch}, {script: redis-server --appendonly yes --dir /v, container: *onVolume, pod: *scratch}]
  unrun: redis-server is a stand-in
- advice: "write it under a folder with an emptyDir, or set readOnlyRootFilesystem: false"
  script: touch /x
  security: *readOnly
  applied: [{script: touch /v/x, container: *onVolume, pod: *scratch}, {security: {readOnlyRootFilesystem: false}}]
- advice: give mkdir -p, and mount an emptyDir at /opt/state
  script: mkdir /opt/state
  security: *readOnly
  applied: [{script: mkdir -p /opt/state, container: &onState {volumeMounts: [{name: v, mountPath: /opt/state}]}, pod: *scratch}]
- advice: mount an emptyDir at /opt/state
  script: mkdir -p /opt/state
  security: *readOnly
  applied: [{container: *onState, pod: *scratch}]
- advice: mount an emptyDir at /opt/app, and have an init container copy the image's files into it
  script: cat /opt/app/shipped; touch /opt/app/x
  security: *readOnly
  applied:
  - container: {volumeMounts: [{name: v, mountPath: /opt/app}]}
    pod: {<<: *scratch, initContainers: [{name: i, image: "localhost/x:plain", command: [cp, -R, /opt/app/., /v], <<: *onVolume}]}

# Owners and modes
- advice: "uid 1000 may not pass through /root to the volume: mount an emptyDir at /root as well, which hides what the image has there"
  script: touch /root/data/x
  security: *user
  container: {volumeMounts: [{name: v, mountPath: /root/data}]}
  pod: {volumes: [{name: v, emptyDir: {}}, {name: w, emptyDir: {}}]}
  applied: [{container: {volumeMounts: [{name: w, mountPath: /root}, {name: v, mountPath: /root/data}]}}]
- advice: "uid 1000 may not pass through /group to the volume: add 50 to the pod's supplementalGroups"
  script: touch /group/data/x
  security: *user
  container: {volumeMounts: [{name: v, mountPath: /group/data}]}
  pod: *scratch
  applied: [{pod: {securityContext: {supplementalGroups: [50]}}}]
- advice: set fsGroup in the pod's securityContext
  script: touch /v/x
  security: *user
  container: *onVolume
  pod: &claimed {volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]}
  objects: &claim [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  applied: [{pod: &fsGroup {securityContext: {fsGroup: 1000}}}]
- advice: run both as one user, with runAsUser for the whole pod or run; or set fsGroup, and have i open its files to the group with chmod -R g+rwX
  script: touch /v/d/x
  image: numeric
  container: *onVolume
  pod: {<<: *scratch, initContainers: [&maker {name: i, image: "localhost/x:plain", command: [mkdir, -p, /v/d], <<: *onVolume}]}
  applied:
  - pod: {securityContext: *user}
  - pod: {<<: *fsGroup, initContainers: [&opener {<<: *maker, command: [sh, -ec, "mkdir /v/d; chmod -R g+rwX /v/d"]}]}
- advice: run both as one user, with runAsUser for the whole pod or run; or have i open its files to the group with chmod -R g+rwX
  script: touch /v/d/x
  security: {runAsUser: 7}
  container: *onVolume
  pod: {<<: *scratch, initContainers: [*maker]}
  applied: [{pod: {initContainers: [*opener]}}]
- advice: mount a writable volume, or a subPath of one, at /new as well
  script: touch /new/x
  security: *user
  container: {volumeMounts: [{name: v, mountPath: /new/deep}]}
  pod: *scratch
  applied: [{container: {volumeMounts: [{name: v, mountPath: /new, subPath: new}, {name: v, mountPath: /new/deep}]}}]
- advice: set workingDir to a folder that exists, and let the script make its own
  script: touch x
  security: *user
  container: {workingDir: /tmp/work}
  applied: [{script: mkdir work; cd work; touch x, container: {workingDir: /tmp}}]
- advice: give the files a mode that the user may read, with defaultMode for a Secret or ConfigMap
  script: su app -c 'cat /m/key'
  container: *onMap
  pod: {<<: *private, securityContext: {fsGroup: 5}}
  objects: *map
  applied: [{pod: {volumes: [{name: m, configMap: {name: m, defaultMode: 0o444}}]}}]
- advice: use a folder below /v that uid 1000 owns, made by an init container if need be
  script: chmod 700 /v
  security: *user
  container: *onVolume
  pod: *scratch
  applied: [{script: mkdir /v/d; chmod 700 /v/d}]
- advice: set HOME to a writable folder, such as an emptyDir
  script: mkdir $HOME/.cache
  security: *user
  applied: [{container: &homeOnVolume {env: [{name: HOME, value: /v}], <<: *onVolume}, pod: *scratch}]
- advice: mount an emptyDir at /var/cache/app, or in the image give /var/cache/app to group 1000 with chgrp and chmod g=u
  script: touch /var/cache/app/x
  security: *user
  applied: [{container: {volumeMounts: [{name: v, mountPath: /var/cache/app}]}, pod: *scratch}, {image: mended}]
- advice: run as uid 1000, which owns /srv/owned, or in the image give it to group 0 with chgrp and chmod g=u
  script: cat /srv/owned
  security: {runAsUser: 8}
  applied: [{security: *user}, {image: mended}]
- advice: in the image, give uid 1000 access to /etc/app.conf
  script: echo >/etc/app.conf
  security: *user
  applied: [{image: mended}]

# Particular programs
- advice: start the container as the user that writes there, or write to the open descriptor, as with >&2
  script: su app -c 'echo >/dev/stderr'
  applied: [{script: echo >/dev/stderr, security: *user}, {script: su app -c 'echo >&2'}]
- advice: run `git config --global --add safe.directory /v/d` first, or run every step as one user
  script: cd /v/d; git status
  image: numeric
  container: {env: [{name: HOME, value: /tmp}], <<: *onVolume}
  pod: {<<: *scratch, initContainers: [{<<: *maker, command: [git, init, /v/d]}]}
  applied: [{script: git config --global --add safe.directory /v/d; cd /v/d; git status}, {pod: {securityContext: *user}}]
  unrun: git is a stand-in
- advice: set PGDATA to a folder below the mount point, which the server then makes and owns
  script: initdb
  security: *user
  container: {env: [{name: PGDATA, value: /v}], <<: *onVolume}
  pod: *scratch
  applied: [{container: {env: [{name: PGDATA, value: /v/db}]}}]
  unrun: initdb is a stand-in
- advice: install the packages when the image is built
  script: apt-get update; true
  security: *user
  applied: [{script: "true"}]
- advice: set HOME to a writable folder, such as an emptyDir, or npm_config_cache
  script: cd /tmp; npm install
  security: *user
  applied: [{container: *homeOnVolume, pod: *scratch}, {container: {env: [{name: npm_config_cache, value: /tmp/npm}]}}]
  unrun: npm is a stand-in
- advice: set HOME to a writable folder, such as an emptyDir, or GOCACHE
  script: cd /tmp; go build
  security: *user
  applied: [{container: *homeOnVolume, pod: *scratch}, {container: {env: [{name: GOCACHE, value: /tmp/go}]}}]
  unrun: go is a stand-in
- advice: pass -Dmaven.repo.local with a writable folder
  script: cd /tmp; mvn package
  security: *user
  applied: [{script: cd /tmp; mvn -Dmaven.repo.local=/tmp/m2 package}]
  unrun: mvn is a stand-in
- advice: pass --omit-dir-times and --no-perms
  script: rsync -a /opt/app/ /v
  security: *user
  container: *onVolume
  pod: *scratch
  applied: [{script: rsync -a --omit-dir-times --no-perms /opt/app/ /v}]
  unrun: rsync is a stand-in

# Starting
- advice: set command
  image: commandless
  applied: [{script: "true"}]
- advice: mount the volume elsewhere, or mount its files one by one with subPath
  container: {volumeMounts: [{name: m, mountPath: /bin}]}
  pod: *mapped
  objects: *map
  applied: [{container: *onMap}, {container: {volumeMounts: [{name: m, mountPath: /bin/key, subPath: key}]}}]
- advice: add NET_BIND_SERVICE to the container's capabilities, or remove it from the file with setcap -r
  container: {command: [/srv/cap/true]}
  security: {runAsUser: 1000, <<: *noCaps}
  applied: [{security: {capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}}, {image: mended}]
- advice: "make #!/bin/sh its very first bytes, or run it with sh"
  container: {command: [/srv/bare]}
  applied: [{image: mended}, {container: {command: [sh, /srv/bare]}}]
- advice: save the script with Unix line ends
  container: {command: [/srv/windows]}
  applied: [{image: mended}]
- advice: run chmod a+rx /srv/plain in the image
  container: {command: [/srv/plain]}
  security: *user
  applied: [{image: mended}]
- advice: name the program itself
  container: {command: [/bin]}
  applied: [{container: {command: [/bin/true]}}]
- advice: "set defaultMode: 0555 on volume m, or run the script with sh"
  container: {command: [/m/key], <<: *onMap}
  pod: *mapped
  objects: *map
  applied: [{pod: {volumes: [{name: m, configMap: {name: m, defaultMode: 0o555}}]}}, {container: {command: [sh, /m/key]}}]
- advice: correct the command, or use an image that has it
  container: {command: ["false"]}
  applied: [{container: {command: ["true"]}}, {image: mended}]
- advice: give each word of the command as an item of its own
  container: {command: [touch /tmp/x]}
  applied: [{container: {command: [touch, /tmp/x]}}]
- advice: set workingDir to a folder that exists
  container: {workingDir: /etc/passwd}
  applied: [{container: {workingDir: /etc}}]
- advice: begin workingDir with a /
  script: "true"
  container: {workingDir: tmp}
  applied: [{container: {workingDir: /tmp}}]
- advice: mount one key there with subPath, or mount the volume on a folder
  container: {volumeMounts: [{name: m, mountPath: /etc/app.conf}]}
  pod: *mapped
  objects: *map
  applied: [{container: &oneKey {volumeMounts: [{name: m, mountPath: /etc/app.conf, subPath: key}]}}, {container: *onMap}]
- advice: end mountPath with the file's name
  container: {volumeMounts: [{name: m, mountPath: /opt, subPath: key}]}
  pod: *mapped
  objects: *map
  applied: [{container: {volumeMounts: [{name: m, mountPath: /opt/key, subPath: key}]}}]
- advice: set subPath to one of the volume's keys
  container: {volumeMounts: [{name: m, mountPath: /etc/app.conf, subPath: other}]}
  pod: *mapped
  objects: *map
  applied: [{container: *oneKey}]
- advice: remove the sysctl, and set it on the nodes
  pod: {securityContext: {sysctls: [{name: vm.max_map_count, value: "1"}]}}
  applied: &noPodContext [{pod: {securityContext: null}}]
- advice: remove the sysctl, or add it to allowedUnsafeSysctls in the kubelet's configuration
  pod: {securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}
  applied: *noPodContext
- advice: set runAsUser to a number, or add the account to the image's last stage
  image: ghost
  applied: [{security: *user}, {image: ghost-mended}]
- advice: use ids up to 65535, or remove hostUsers
  security: {runAsUser: 70000}
  pod: {hostUsers: false}
  applied: [{security: *user}, {pod: {hostUsers: null}}]
- advice: set runAsUser beside it, or move runAsGroup to the containers
  pod: {securityContext: {runAsGroup: 5}}
  applied: [{pod: {securityContext: {runAsGroup: 5, runAsUser: 5}}}, {pod: {securityContext: null}, security: {runAsGroup: 5}}]
- advice: remove supplementalGroupsPolicy, or use nodes with containerd 2 or CRI-O 1.31
  pod: {securityContext: {supplementalGroupsPolicy: Strict}}
  applied: [{pod: {securityContext: null}}, {flags: [--runtime, containerd-2]}, {flags: [--runtime, cri-o]}]
- advice: put both objects in one namespace
  container: {envFrom: [{configMapRef: {name: settings}}]}
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: other}, data: {key: x}}]
  applied: [{objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {key: x}}]}]
- advice: refer to settings
  container: {envFrom: [{configMapRef: {name: setings}}]}
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {key: x}}]
  applied: [{container: {envFrom: [{configMapRef: {name: settings}}]}}]
- advice: add the key, or mark the reference optional
  container: {env: [{name: A, valueFrom: {configMapKeyRef: {name: m, key: unrelated}}}]}
  objects: *map
  applied:
  - objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {unrelated: x}}]
  - container: {env: [{name: A, valueFrom: {configMapKeyRef: {name: m, key: unrelated, optional: true}}}]}
- advice: use the key key, or add this one
  container: {env: [{name: A, valueFrom: {configMapKeyRef: {name: m, key: keys}}}]}
  objects: *map
  applied: [{container: {env: [{name: A, valueFrom: {configMapKeyRef: {name: m, key: key}}}]}}]
- advice: write CHOWN
  flags: [--runtime, cri-o]
  security: {capabilities: {add: [CHOWM]}}
  applied: [{security: *chown}]
- advice: remove it
  flags: [--runtime, cri-o]
  security: {capabilities: {drop: [EVERYTHING_ELSE]}}
  applied: [{security: {capabilities: null}}]
- advice: "give runAsUser another uid or, if the container needs root, set runAsNonRoot: false on it"
  security: {runAsUser: 0}
  pod: {securityContext: &nonRoot {runAsNonRoot: true}}
  applied: [{security: *user}, {security: {runAsNonRoot: false}}]
- advice: "set runAsUser: 0 on the containers that need it, and not on the whole pod"
  script: "true"
  objects:
  - &tekton {apiVersion: v1, kind: ConfigMap, metadata: {name: pipelines-info, namespace: tekton-pipelines}, data: {version: v1.16.0}}
  - &run
    apiVersion: tekton.dev/v1
    kind: TaskRun
    metadata: {name: r}
    spec: {podTemplate: {securityContext: {runAsUser: 0}}, taskSpec: {steps: [{image: "localhost/x:plain", script: "true"}]}}
  applied:
  - objects: [*tekton, {<<: *run, spec: {taskSpec: {steps: [{image: "localhost/x:plain", script: "true", securityContext: {runAsUser: 0}}]}}}]
- advice: "set runAsUser: 1000, which is app in the image, or build the image with USER 1000"
  image: named
  security: *nonRoot
  applied: [{security: *user}, {image: numeric}]
- advice: set runAsUser to a uid above 0, or build the image with a numeric USER
  security: *nonRoot
  applied: [{security: *user}, {image: numeric}]
- advice: end it in Mi or Gi
  script: "true"
  container: {resources: {limits: {memory: 512m}}}
  applied: [{container: {resources: {limits: {memory: 512Mi}}}}]
- advice: write amd64
  script: "true"
  pod: {nodeSelector: {kubernetes.io/arch: x86_64}}
  applied: [{pod: {nodeSelector: {kubernetes.io/arch: amd64}}}]

# Admission
- advice: set allowPrivilegeEscalation to false; put ALL in capabilities.drop; set runAsNonRoot to true; set seccompProfile.type to RuntimeDefault
  image: numeric
  objects: [{apiVersion: v1, kind: Namespace, metadata: {name: demo, labels: {pod-security.kubernetes.io/enforce: restricted}}}]
  applied: [{security: {allowPrivilegeEscalation: false, <<: [*noCaps, *nonRoot], seccompProfile: {type: RuntimeDefault}}}]
- advice: do without hostPID; take SYS_ADMIN out of capabilities.add
  flags: [--cluster, gke-autopilot]
  security: {capabilities: {add: [SYS_ADMIN]}}
  pod: {hostPID: true}
  applied: [{security: {capabilities: null}, pod: {hostPID: null}}]
- advice: let service account default use PodSecurityPolicy strict; --as names who creates the pod
  flags: *psp
  objects: [*policy]
  applied: [{objects: [*policy, *role, *binding]}, {flags: [--as, admin, --as-group, "system:masters"]}]
- advice: name service account worker
  pod: {serviceAccountName: workr}
  objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: worker}}]
  applied: [{pod: {serviceAccountName: worker}}]
