# Decrypts, checks, applies, waits and prunes, with no gcloud, no kubectl and no plaintext on disk.
steps:
  - id: deploy
    name: ${_LANDFALL_IMAGE}
    args: [apply, overlays/prod, --prune, --applyset, app-prod]
    env:
      - CLOUDSDK_CORE_PROJECT=${PROJECT_ID}
      - CLOUDSDK_COMPUTE_REGION=${_REGION}
      - CLOUDSDK_CONTAINER_CLUSTER=${_CLUSTER}
      - PROJECT_ID=${PROJECT_ID} # for .landfall.yaml: a substitution is not in the environment by itself
substitutions:
  _LANDFALL_IMAGE: landfall # your copy of the image: see docs/install.md
  _REGION: europe-west1
  _CLUSTER: prod
