package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"landfall/internal/manifest"
)

// parseOnly makes this program parse the files that it is given, and end: the floor of any check.
const parseOnly = "LANDFALL_BENCH_PARSE_ONLY"

func init() {
	if os.Getenv(parseOnly) == "" {
		return
	}
	var kept [][]manifest.Object
	for _, path := range os.Args[1:] {
		source, err := manifest.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		objects, err := manifest.ReadObjects(source)
		if err != nil {
			log.Fatal(err)
		}
		kept = append(kept, objects)
	}
	fmt.Println(len(kept), "files")
	os.Exit(0)
}

// admissionSuite checks pods against a large OpenShift cluster, at a tenth of the size and in full.
func admissionSuite(s *session) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, namespaces := range []int{200, 2000} {
		snapshot, pods := filepath.Join(s.scratch, "snapshot.yaml"), filepath.Join(s.scratch, "pods.yaml")
		for path, text := range map[string][]byte{snapshot: largeSnapshot(namespaces), pods: manyPods(namespaces)} {
			if err := os.WriteFile(path, text, 0o600); err != nil {
				return err
			}
		}
		title := fmt.Sprintf("`check` of %d pods against %d namespaces and %d bindings", 5*namespaces, namespaces, 10*namespaces)
		parse := command{dir: s.scratch, argv: []string{self, snapshot, pods}, env: []string{parseOnly + "=1"}}
		// Status 1 is for the refused pods.
		check := command{dir: s.scratch, argv: []string{s.landfall, "check", "--offline", "--cluster", snapshot, pods}, statuses: []int{1}}
		if _, err := s.compare(title, "parsing those files", s.commands(parse), s.commands(check)); err != nil {
			return err
		}
	}
	return nil
}

// largeSnapshot has 12 SCCs, and for each namespace five accounts and ten bindings, one of them cluster-wide.
func largeSnapshot(namespaces int) []byte {
	var out bytes.Buffer
	out.WriteString("apiVersion: landfall/v1\nkind: Snapshot\nkubernetes: \"1.33\"\nplatform: openshift\nlisted: [Namespace, ServiceAccount]\n")
	for i := range 12 {
		fmt.Fprintf(&out, sccAndRole, i, []string{"MustRunAsRange", "MustRunAsNonRoot", "RunAsAny"}[i%3])
	}
	fmt.Fprintf(&out, binding, "ClusterRoleBinding", "everyone", "", 0, "Group", "system:authenticated")
	for n := range namespaces {
		namespace := fmt.Sprint("team-", n)
		fmt.Fprintf(&out, namespaceWithRange, namespace, 1_000_000_000+10_000*n)
		for i := range 10 {
			kind, account := "RoleBinding", fmt.Sprint("app-", i%5)
			if i < 5 {
				fmt.Fprintf(&out, "---\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: %s\n  namespace: %s\n", account, namespace)
			} else if i == 9 {
				kind = "ClusterRoleBinding"
			}
			fmt.Fprintf(&out, binding, kind, fmt.Sprint(namespace, "-", i), namespace, (n+i)%12, "ServiceAccount", account)
		}
	}
	return out.Bytes()
}

// manyPods has five Deployments in each namespace. One in a hundred is refused.
func manyPods(namespaces int) []byte {
	var out bytes.Buffer
	for i := range 5 * namespaces {
		context := []string{"runAsNonRoot: true", "readOnlyRootFilesystem: true", "allowPrivilegeEscalation: false"}[i%3]
		if i%100 == 0 {
			context = "privileged: true"
		}
		fmt.Fprintf(&out, deploymentInTeam, i%5, i/5, context)
	}
	return out.Bytes()
}

const sccAndRole = `---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: scc-%[1]d}
runAsUser: {type: %[2]s}
seLinuxContext: {type: MustRunAs}
fsGroup: {type: MustRunAs}
requiredDropCapabilities: [ALL]
seccompProfiles: [runtime/default]
volumes: [configMap, emptyDir, projected, secret]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: use-%[1]d}
rules: [{apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [scc-%[1]d], verbs: [use]}]
`

const namespaceWithRange = `---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    openshift.io/sa.scc.mcs: s0:c30,c0
    openshift.io/sa.scc.supplemental-groups: %[2]d/10000
    openshift.io/sa.scc.uid-range: %[2]d/10000
  labels:
    kubernetes.io/metadata.name: %[1]s
    pod-security.kubernetes.io/enforce: baseline
  name: %[1]s
`

const binding = `---
apiVersion: rbac.authorization.k8s.io/v1
kind: %[1]s
metadata:
  name: %[2]s
  namespace: %[3]s
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: use-%[4]d
subjects:
- kind: %[5]s
  name: %[6]s
  namespace: %[3]s
`

const deploymentInTeam = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
  namespace: team-%[2]d
spec:
  selector:
    matchLabels:
      app: app-%[1]d
  template:
    metadata:
      labels:
        app: app-%[1]d
    spec:
      serviceAccountName: app-%[1]d
      containers:
      - name: app
        image: localhost/app:1
        ports:
        - containerPort: 8080
        securityContext:
          %[3]s
`
