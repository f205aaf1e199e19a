#!/usr/bin/env bash
# The GitHub Action's step: annotations, a job summary and, if asked for, a SARIF file and a review.
# It exits as `landfall check` does.
set -euo pipefail

arguments=()
while IFS= read -r line; do
  [[ -z $line ]] || arguments+=("$line")
done <<<"${INPUT_ARGS:-}"$'\n--\n'"${INPUT_PATHS:-.}"

since=
if [[ -n ${INPUT_SINCE:-} ]]; then
  since=$INPUT_SINCE
  # actions/checkout fetches one commit, and so not the base.
  if ! git rev-parse --quiet --verify --end-of-options "$since^{commit}" >/dev/null; then
    git fetch --quiet --no-tags --depth=1 --end-of-options origin "${since#origin/}"
    since=FETCH_HEAD
  fi
fi

status=0
landfall check --format=github ${since:+"--since=$since"} "${arguments[@]}" || status=$?
if [[ $status == 2 ]]; then
  exit 2
fi

# The images are in the cache by now, and the status is known.
again() { landfall check "$@" "${arguments[@]}" || [[ $? != 2 ]]; }
again --format=markdown ${since:+"--since=$since"} >>"$GITHUB_STEP_SUMMARY"
if [[ -n ${INPUT_SARIF_FILE:-} ]]; then
  # Code scanning closes every alert that a file lacks, so this one has the old findings too.
  again --format=sarif >"$INPUT_SARIF_FILE"
fi
if [[ -n ${INPUT_REVIEW_FILE:-} && -n $since ]]; then
  # A review is of all shards.
  whole=()
  for argument in "${arguments[@]}"; do
    [[ $argument == --shard=* ]] || whole+=("$argument")
  done
  landfall diff --format=markdown "--since=$since" "${whole[@]}" >"$INPUT_REVIEW_FILE" || [[ $? != 2 ]]
fi
exit "$status"
