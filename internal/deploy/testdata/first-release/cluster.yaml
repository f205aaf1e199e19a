# What the first release of landfall left of the chart beside this file, with host=old and extra=true.
apiVersion: v1
items:
- apiVersion: v1
  data:
    auth: YWRtaW46JDJhJDEwJFlzVW8uRUo4cHF5OXdHci9yVlR6UXU1MjV1M2tGOEtRaFk5d1Q0MzlieEhNNzRIaUh2eXc2
    password: VWljVDBBdDl0S29WZ2JZNA==
    salt: OGQ2YjUxMDRiZTk0OTZlOGQyMzkwM2NmMGJlNTJiY2Q5ODJlNWQwMzkxNzJhZDUxNGVmOGRiYmJkNjc5Njg4OA==
    token: MDk3NWNiYTktZTA0NC00YTBlLWIxYjQtZWY5MmZjNjAxZjY3
    url: cG9zdGdyZXM6Ly9hcHA6VWljVDBBdDl0S29WZ2JZNEBvbGQvYXBw
  kind: Secret
  metadata:
    creationTimestamp: "2027-01-02T18:26:17Z"
    labels:
      applyset.kubernetes.io/part-of: applyset-WP2tqHVFJxHkX4aSUcbD8R5QqqVM1Ql-Hv9rmlTCCos-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:auth: {}
          f:password: {}
          f:salt: {}
          f:token: {}
          f:url: {}
        f:metadata:
          f:labels:
            f:applyset.kubernetes.io/part-of: {}
      manager: landfall
      operation: Apply
      time: "2027-01-02T18:26:17Z"
    name: s
    namespace: first-release
    resourceVersion: "10758"
    uid: 553ae76d-425f-4b1e-a4f2-adffc354c900
  type: Opaque
- apiVersion: v1
  data:
    key: N2JZMktKd3Q5TXFlbXc2Mw==
  kind: Secret
  metadata:
    annotations:
      helm.sh/hook: pre-install
    creationTimestamp: "2027-01-02T18:26:17Z"
    labels:
      applyset.kubernetes.io/part-of: applyset-WP2tqHVFJxHkX4aSUcbD8R5QqqVM1Ql-Hv9rmlTCCos-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:key: {}
        f:metadata:
          f:annotations:
            f:helm.sh/hook: {}
          f:labels:
            f:applyset.kubernetes.io/part-of: {}
      manager: landfall
      operation: Apply
      time: "2027-01-02T18:26:17Z"
    name: seed
    namespace: first-release
    resourceVersion: "10759"
    uid: 5d2d318e-f6a9-4847-95ba-ef07d21577f2
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    annotations:
      applyset.kubernetes.io/additional-namespaces: ""
      applyset.kubernetes.io/contains-group-kinds: ConfigMap,Deployment.apps,Secret
      applyset.kubernetes.io/tooling: landfall/v1
      landfall/members.v1: 3cfGmLdi8-KgpVGY83geMyvsceg0GlfzHhGb8Ee0jZI
    creationTimestamp: "2027-01-02T18:26:17Z"
    labels:
      applyset.kubernetes.io/id: applyset-WP2tqHVFJxHkX4aSUcbD8R5QqqVM1Ql-Hv9rmlTCCos-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:applyset.kubernetes.io/additional-namespaces: {}
            f:applyset.kubernetes.io/contains-group-kinds: {}
            f:applyset.kubernetes.io/tooling: {}
            f:landfall/members.v1: {}
          f:labels:
            f:applyset.kubernetes.io/id: {}
      manager: landfall
      operation: Apply
      time: "2027-01-02T18:26:17Z"
    name: set
    namespace: first-release
    resourceVersion: "10757"
    uid: 679e0470-01a8-492a-b41e-4aa869b94c50
  type: Opaque
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      landfall/secret-fields.v1: '["/spec/template/metadata/annotations/checksum"]'
    creationTimestamp: "2027-01-02T18:26:17Z"
    generation: 1
    labels:
      applyset.kubernetes.io/part-of: applyset-WP2tqHVFJxHkX4aSUcbD8R5QqqVM1Ql-Hv9rmlTCCos-v1
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:landfall/secret-fields.v1: {}
          f:labels:
            f:applyset.kubernetes.io/part-of: {}
        f:spec:
          f:replicas: {}
          f:selector: {}
          f:template:
            f:metadata:
              f:annotations:
                f:checksum: {}
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"main"}:
                  .: {}
                  f:envFrom: {}
                  f:image: {}
                  f:name: {}
      manager: landfall
      operation: Apply
      time: "2027-01-02T18:26:17Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2027-01-02T18:26:17Z"
    name: web
    namespace: first-release
    resourceVersion: "10765"
    uid: 1af3895f-406c-463a-b547-752b74105429
  spec:
    progressDeadlineSeconds: 600
    replicas: 0
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        annotations:
          checksum: aef11a88fff831987b28fce9ee47d40735492417667b4a47db7b5c9c001ed96d
        labels:
          app: web
      spec:
        containers:
        - envFrom:
          - secretRef:
              name: s
          image: web
          imagePullPolicy: Always
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    conditions:
    - lastTransitionTime: "2027-01-02T18:26:17Z"
      lastUpdateTime: "2027-01-02T18:26:17Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2027-01-02T18:26:17Z"
      lastUpdateTime: "2027-01-02T18:26:17Z"
      message: ReplicaSet "web-7bbcfbbf9c" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
- apiVersion: v1
  data:
    a: b
  kind: ConfigMap
  metadata:
    creationTimestamp: "2027-01-02T18:26:17Z"
    labels:
      applyset.kubernetes.io/part-of: applyset-WP2tqHVFJxHkX4aSUcbD8R5QqqVM1Ql-Hv9rmlTCCos-v1
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:a: {}
        f:metadata:
          f:labels:
            f:applyset.kubernetes.io/part-of: {}
      manager: landfall
      operation: Apply
      time: "2027-01-02T18:26:17Z"
    name: extra
    namespace: first-release
    resourceVersion: "10760"
    uid: 93c67f5f-faa0-4e05-9e84-609e982f3c20
kind: List
metadata:
  resourceVersion: ""
