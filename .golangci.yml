version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocognit, gocritic, misspell, modernize, nilerr, revive, unconvert, unparam, usetesting]
  settings:
    gocognit: {min-complexity: 30}
    errcheck:
      # Messages for a terminal have nowhere to report their own failure.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell: {ignore-rules: [mosquitto, exmaple, libary]} # a program, and slips that tests make on purpose
    depguard:
      rules:
        # There is one engine; the library's is the oracle in tests.
        one-engine:
          files: ["!$test"]
          deny: [{pkg: sigs.k8s.io/kustomize/api/krusty, desc: only tests may run the library's engine}]
        # Few packages import these, so that most tests neither compile nor link them.
        heavy-libraries:
          files: ["!$test", "!**/internal/admit/*/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: only a plugin of admission may}
            - {pkg: k8s.io/apiserver, desc: only a plugin of admission may}
            - {pkg: k8s.io/apiextensions-apiserver, desc: only a plugin of admission may}
            - {pkg: github.com/google/cel-go, desc: only a plugin of admission may}
            - {pkg: github.com/tektoncd, desc: only a plugin of admission may}
            - {pkg: github.com/kyverno, desc: only a plugin of admission may}
            - {pkg: github.com/open-policy-agent, desc: only a plugin of admission may}
        plugins:
          files: ["!$test", "!**/internal/cli/**"]
          deny: [{pkg: landfall/internal/admit/plugins, desc: take the list as an option}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
