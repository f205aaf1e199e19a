package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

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

// admissionSuite checks pods against a large OpenShift cluster, beside only parsing both.
func admissionSuite(s *session) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	const bindings = 20_000
	check, err := s.checkingAgainstBindings(bindings)
	if err != nil {
		return err
	}
	parse := command{dir: s.clusterWith(bindings), argv: []string{self, "snapshot.yaml", "pods.yaml"}, env: []string{parseOnly + "=1"}}
	_, err = s.compare("`check` of 10,000 pods against 2,000 namespaces and 20,000 bindings", "parsing those files", s.commands(parse), check)
	return err
}

func (s *session) clusterWith(bindings int) string {
	return filepath.Join(s.scratch, fmt.Sprint("bindings-", bindings))
}

func (s *session) checkingAgainstBindings(bindings int) (work, error) {
	dir, namespaces := s.clusterWith(bindings), bindings/10
	check := command{dir: dir, argv: []string{s.landfall, "check", "--offline", "--cluster", "snapshot.yaml", "pods.yaml"}, statuses: []int{1}}
	return s.commands(check), writeTree(dir, map[string]string{"snapshot.yaml": largeSnapshot(namespaces), "pods.yaml": manyPods(namespaces)})
}

// largeSnapshot has 12 SCCs, and for each namespace five accounts and ten bindings, one of them cluster-wide.
func largeSnapshot(namespaces int) string {
	var out strings.Builder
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
	return out.String()
}

// manyPods has five Deployments in each namespace. One in a hundred is refused.
func manyPods(namespaces int) string {
	var out strings.Builder
	for i := range 5 * namespaces {
		context := []string{"runAsNonRoot: true", "readOnlyRootFilesystem: true", "allowPrivilegeEscalation: false"}[i%3]
		if i%100 == 0 {
			context = "privileged: true"
		}
		fmt.Fprintf(&out, deploymentInTeam, i%5, i/5, context)
	}
	return out.String()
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
