# A cluster with Kyverno in place of the PodSecurityPolicy. Give it with --cluster.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-capabilities
spec:
  rules:
    - name: drop-all
      match:
        any:
          - resources: {kinds: [Pod]}
      mutate:
        foreach:
          - list: request.object.spec.containers
            patchStrategicMerge:
              spec:
                containers:
                  - name: "{{ element.name }}"
                    securityContext:
                      capabilities:
                        drop: [ALL]
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: few-capabilities
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  validations:
    - expression: >-
        object.spec.containers.all(c, c.?securityContext.?capabilities.?add.orValue([]).all(name,
          name in ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'NET_BIND_SERVICE', 'SETGID', 'SETUID']))
      message: a container may add only the capabilities that a server needs to step down
