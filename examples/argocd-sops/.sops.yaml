creation_rules:
  - path_regex: \.sops\.yaml$
    encrypted_regex: ^(data|stringData)$
    age: age12ff67u8aq5k9gsuxntkzah2z48098zwgsagk9qz8m2pkxtw4yp3qx0984l
    # For AWS KMS, add the next line and run `landfall secret rekey`.
    # kms: arn:aws:kms:REGION:ACCOUNT:alias/NAME
stores:
  yaml:
    indent: 2
