apiVersion: v1
kind: Secret
metadata:
    name: db
stringData:
    password: ENC[AES256_GCM,data:3ttcqg78ncyWmD69yexG,iv:oi8JDoF2p6+da2LZxD//qSuAEwUS4bmbqdM0g7IY/ZM=,tag:FJ2occ9EsdRP87HgbWbFHA==,type:str]
    user: ENC[AES256_GCM,data:rhs7,iv:wu+lKnCi65eLTanpS0ZSjkpp465v4yuxDVX1yBEek90=,tag:ErNlfEjHWypAujiszUksFA==,type:str]
sops:
    encrypted_regex: ^(data|stringData)$
    gcp_kms:
        - created_at: "2027-01-02T10:10:46Z"
          enc: kkTi3hUi7TAXKPzXNVLhNT8jD+t2ByBY7SfRcdahAJrE2Ve5GTNHGWkxbcnWenXKoqX5nCWm9mmqVu95
          resource_id: projects/demo-project/locations/global/keyRings/demo/cryptoKeys/demo
    kms:
        - arn: arn:aws:kms:eu-west-1:123456789012:key/demo
          aws_profile: ""
          created_at: "2027-01-02T10:10:46Z"
          enc: juPSdMbEMtoZ1rYEmudwVlSx+DpuOg9BC5lua/y9KnZ/kw+S0yserofHr2bXoLpckDVUlO6hK/CIF3Yx
    lastmodified: "2027-01-02T10:10:46Z"
    mac: ENC[AES256_GCM,data:PPfyQ7BC1A7taE8kPARnxRe5CeZrIESm0GKMxKK1hNjmBrcrAClgT8cQknP5gHtqYlACHSO7+MJCb6WhfLAunLuoFLHeHWv0MQTWSuYX2RCffG5WiLCuN9syp4hKL/T0ZhTsSjWd8JUEztoIxaP/XeviuqFuZHPLp9DfQaS2lY4=,iv:MtKOF7B7EN+/xijBCII/zL2PnAeCTJurJ0YC/dt5h44=,tag:/vAo0ImeXM1u2hfS/lXY8w==,type:str]
    version: 3.13.1
