# .ci/release copies ../job.yaml here, and runs both jobs under Pod Security's `restricted` level.
namespace: release
resources: [namespace.yaml, job.yaml, smoke.yaml]
