# A change to a base affects its overlays, so both hooks check the tree and not the changed files.
- id: landfall
  name: landfall check
  description: Say which pods will be refused, will not start or will crash. Builds landfall with Go.
  entry: landfall check
  language: golang
  pass_filenames: false
  files: (\.(ya?ml|json|tpl|env|properties|conf|sh)|Kustomization)$
- id: landfall-system
  name: landfall check
  description: The same, with the landfall that is on PATH.
  entry: landfall check
  language: system
  pass_filenames: false
  files: (\.(ya?ml|json|tpl|env|properties|conf|sh)|Kustomization)$
