resources: [web.yaml, report.yaml]
