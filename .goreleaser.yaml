# One command makes a release: see "Make a release" in docs/install.md.
version: 2
project_name: landfall

before:
  hooks:
    - go run ./packaging/manual packaging/generated

# TARGETS="linux_amd64 windows_amd64" builds only those.
builds:
  - &linux
    id: linux_amd64
    targets: [linux_amd64]
    skip: '{{ not (contains (envOrDefault "TARGETS" "linux_amd64") "linux_amd64") }}'
    main: ./cmd/landfall
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X landfall/internal/cli/console.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post:
        # Builds run in no order, so the image's hook cannot count on the one below.
        - cmd: >-
            go build -trimpath -ldflags "-s -w -X landfall/internal/cli/console.release=v{{ .Version }}"
            -o "{{ .Path }}-kustomize" ./cmd/landfall-kustomize
          env: [CGO_ENABLED=0, GOOS=linux, "GOARCH={{ .Arch }}"]
        - cmd: packaging/image "{{ dir .Path }}" {{ .Arch }} {{ .Version }} dist/landfall_{{ .Version }}_linux_{{ .Arch }}.oci.tar
          env: ["SOURCE_DATE_EPOCH={{ .CommitTimestamp }}"]
  - &linux_arm64
    <<: *linux
    id: linux_arm64
    targets: [linux_arm64]
    skip: '{{ not (contains (envOrDefault "TARGETS" "linux_arm64") "linux_arm64") }}'
  - &darwin_amd64
    <<: *linux
    id: darwin_amd64
    targets: [darwin_amd64]
    skip: '{{ not (contains (envOrDefault "TARGETS" "darwin_amd64") "darwin_amd64") }}'
    hooks: {}
  - &darwin_arm64
    <<: *linux
    id: darwin_arm64
    targets: [darwin_arm64]
    skip: '{{ not (contains (envOrDefault "TARGETS" "darwin_arm64") "darwin_arm64") }}'
    hooks: {}
  - &windows_amd64
    <<: *linux
    id: windows_amd64
    targets: [windows_amd64]
    skip: '{{ not (contains (envOrDefault "TARGETS" "windows_amd64") "windows_amd64") }}'
    hooks: {}
  - <<: [&lean {main: ./cmd/landfall-kustomize, binary: landfall-kustomize, hooks: {}}, *linux]
    id: kustomize_linux_amd64
  - {<<: [*lean, *linux_arm64], id: kustomize_linux_arm64}
  - {<<: [*lean, *darwin_amd64], id: kustomize_darwin_amd64}
  - {<<: [*lean, *darwin_arm64], id: kustomize_darwin_arm64}
  - {<<: [*lean, *windows_amd64], id: kustomize_windows_amd64}

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - README.md
      - {src: packaging/generated/completions/*, dst: completions, strip_parent: true}
      - {src: packaging/generated/man/*, dst: man, strip_parent: true}
      - {src: packaging/kubectl_complete-landfall, dst: completions, strip_parent: true}

nfpms:
  - formats: [deb, rpm]
    description: See how Kubernetes manifests will land before you push them, then land them
    maintainer: The landfall maintainers
    license: Apache-2.0
    section: admin
    recommends: [git, ca-certificates]
    contents:
      - {src: LICENSE, dst: /usr/share/doc/landfall/copyright}
      - {src: landfall, dst: /usr/bin/kubectl-landfall, type: symlink}
      - {src: packaging/kubectl_complete-landfall, dst: /usr/bin/kubectl_complete-landfall, file_info: {mode: 0755}}
      - {src: packaging/generated/man/*, dst: /usr/share/man/man1/}
      - {src: packaging/generated/completions/landfall.bash, dst: /usr/share/bash-completion/completions/landfall}
      - {src: packaging/generated/completions/landfall.fish, dst: /usr/share/fish/vendor_completions.d/landfall.fish}
      - {src: packaging/generated/completions/landfall.zsh, dst: /usr/share/zsh/vendor-completions/_landfall, packager: deb}
      - {src: packaging/generated/completions/landfall.zsh, dst: /usr/share/zsh/site-functions/_landfall, packager: rpm}

checksum:
  name_template: checksums.txt
  extra_files: &images
    - glob: dist/*.oci.tar

release:
  draft: true
  extra_files: *images

changelog:
  disable: true
