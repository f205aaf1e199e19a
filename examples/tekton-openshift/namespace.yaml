# What `oc get namespace check-uid -o yaml` shows: OpenShift assigns these ranges.
apiVersion: v1
kind: Namespace
metadata:
  name: check-uid
  annotations:
    openshift.io/sa.scc.mcs: s0:c30,c0
    openshift.io/sa.scc.supplemental-groups: 1000870000/10000
    openshift.io/sa.scc.uid-range: 1000870000/10000
