version: 1
kms:
  - plaintext: overlays/prod/key.json
    ciphertext: secrets/key.$PROJECT_ID.json.enc
    key: projects/$PROJECT_ID/locations/global/keyRings/demo/cryptoKeys/demo
