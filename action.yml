name: landfall
description: Say which pods will be refused, will not start or will crash, before the change is merged
branding:
  icon: anchor
  color: blue

inputs:
  paths:
    description: What to check, one path a line
    default: .
  since:
    description: Report only what is new since this git ref. The default is a pull request's base; an empty value reports everything
    default: ${{ github.event.pull_request.base.sha }}
  args:
    description: Further arguments of landfall check, one a line, such as --cluster=openshift-4.20
    default: ""
  sarif-file:
    description: Also write all findings, new or not, to this SARIF file
    default: ""
  review-file:
    description: Also write what the change does to each cluster to this Markdown file, for a pull-request comment. It needs since
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - id: source
      name: Name this version
      shell: bash
      working-directory: ${{ github.action_path }}
      run: echo "hash=$(find go.sum cmd internal -type f -print0 | sort -z | xargs -0 cat | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
    - id: binary
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/landfall-bin
        key: landfall-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - name: Build landfall
      if: steps.binary.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: CGO_ENABLED=0 go build -o "$RUNNER_TEMP/landfall-bin/" ./cmd/landfall
    - name: Keep the binary # before the check: actions/cache would save it only if the job passes
      if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/landfall-bin
        key: ${{ steps.binary.outputs.cache-primary-key }}
    - name: Check
      shell: bash
      env: # inputs reach the script as data, never as its text
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_REVIEW_FILE: ${{ inputs.review-file }}
      run: PATH="$RUNNER_TEMP/landfall-bin:$PATH" bash "$GITHUB_ACTION_PATH/integrations/github/check.sh"
