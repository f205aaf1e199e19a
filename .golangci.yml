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
    misspell: {ignore-rules: [mosquitto]}
    depguard:
      rules:
        # There is one engine; the library's is the oracle in tests.
        one-engine:
          files: ["!$test"]
          deny: [{pkg: sigs.k8s.io/kustomize/api/krusty, desc: only tests may run the library's engine}]
        # Data moves one way: a package imports only those before it.
        parallel:
          files: ["**/internal/parallel/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel]
        cache:
          files: ["**/internal/cache/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache]
        manifest:
          files: ["**/internal/manifest/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest]
        source:
          files: ["**/internal/source/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source]
        finding:
          files: ["**/internal/finding/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding]
        settings:
          files: ["**/internal/settings/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings]
        secret:
          files: ["**/internal/secret/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret]
        render:
          files: ["**/internal/render/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render]
        cluster:
          files: ["**/internal/cluster/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster]
        workload:
          files: ["**/internal/workload/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload]
        plan:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan]
        admit:
          files: ["**/internal/admit/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan, landfall/internal/admit]
        image:
          files: ["**/internal/image/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan, landfall/internal/admit, landfall/internal/image]
        node:
          files: ["**/internal/node/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan, landfall/internal/admit, landfall/internal/image, landfall/internal/node]
        predict:
          files: ["**/internal/predict/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan, landfall/internal/admit, landfall/internal/image, landfall/internal/node, landfall/internal/predict]
        check:
          files: ["**/internal/check/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan, landfall/internal/admit, landfall/internal/image, landfall/internal/node, landfall/internal/predict, landfall/internal/check]
        compare:
          files: ["**/internal/compare/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan, landfall/internal/admit, landfall/internal/image, landfall/internal/node, landfall/internal/predict, landfall/internal/check, landfall/internal/compare]
        trial:
          files: ["**/internal/trial/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan, landfall/internal/admit, landfall/internal/image, landfall/internal/node, landfall/internal/predict, landfall/internal/check, landfall/internal/compare, landfall/internal/trial]
        fix:
          files: ["**/internal/fix/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan, landfall/internal/admit, landfall/internal/image, landfall/internal/node, landfall/internal/predict, landfall/internal/check, landfall/internal/compare, landfall/internal/trial, landfall/internal/fix]
        deploy:
          files: ["**/internal/deploy/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan, landfall/internal/admit, landfall/internal/image, landfall/internal/node, landfall/internal/predict, landfall/internal/check, landfall/internal/compare, landfall/internal/trial, landfall/internal/fix, landfall/internal/deploy]
        report:
          files: ["**/internal/report/**", "!$test"]
          list-mode: lax
          deny: [{pkg: landfall/internal/, desc: a later stage}]
          allow: [landfall/internal/testenv, landfall/internal/atomicfile, landfall/internal/once, landfall/internal/retry, landfall/internal/parallel, landfall/internal/cache, landfall/internal/manifest, landfall/internal/source, landfall/internal/finding, landfall/internal/settings, landfall/internal/secret, landfall/internal/render, landfall/internal/cluster, landfall/internal/workload, landfall/internal/plan, landfall/internal/admit, landfall/internal/image, landfall/internal/node, landfall/internal/predict, landfall/internal/check, landfall/internal/compare, landfall/internal/trial, landfall/internal/fix, landfall/internal/deploy, landfall/internal/report]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
