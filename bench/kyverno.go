package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// kyvernoSuite applies Kyverno's Pod Security policies, in both of its languages, to Deployments. They come from the chart in its module.
func kyvernoSuite(s *session) error {
	module, err := s.moduleDir("github.com/kyverno/kyverno")
	if err != nil {
		return err
	}
	// In CEL the peer takes a quarter of a second for each, so it gets fewer.
	for _, size := range []struct {
		kind  string
		count int
	}{{"ClusterPolicy", 2000}, {"ValidatingPolicy", 200}} {
		kind := size.kind
		policies, err := exec.CommandContext(s.ctx, "helm", "template", filepath.Join(module, "charts", "kyverno-policies"),
			"--set", "podSecurityStandard=restricted,validationFailureAction=Enforce,policyType="+kind).Output()
		if err != nil {
			return fmt.Errorf("rendering the policies: %w", err)
		}
		dir := filepath.Join(s.scratch, kind)
		if err := writeTree(dir, map[string]string{"policies.yaml": string(policies), "app/workloads.yaml": restrictedWorkloads(size.count)}); err != nil {
			return err
		}
		peer := command{dir: dir, argv: []string{"kyverno", "apply", "policies.yaml", "--resource", "app/workloads.yaml"}, statuses: []int{1}}
		check := command{dir: dir, argv: []string{s.landfall, "check", "--offline", "--cluster", "policies.yaml", "app"}, statuses: []int{1}}
		title := fmt.Sprintf("`check` of %d Deployments under Pod Security as %s", size.count, kind)
		if _, err := s.compare(title, "`kyverno apply` 1.17.1", s.commands(peer), s.commands(check)); err != nil {
			return err
		}
	}
	return nil
}

// restrictedWorkloads all differ. One in a hundred is refused.
func restrictedWorkloads(count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, restrictedDeployment, i, i/10, i%100 == 0)
	}
	return out.String()
}

const restrictedDeployment = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-%[1]d, namespace: team-%[2]d}
spec:
  selector:
    matchLabels: {app: app-%[1]d}
  template:
    metadata:
      labels: {app: app-%[1]d}
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 1%04[1]d
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: app
        image: localhost/app:%[1]d
        ports:
        - containerPort: 8080
        securityContext:
          allowPrivilegeEscalation: %[3]t
          capabilities: {drop: [ALL]}
`
