apiVersion: v1
kind: Secret
metadata:
  # The name and the namespace must both be those of the chart's Secret.
  name: shop-admin
  namespace: shop
  annotations:
    kustomize.config.k8s.io/behavior: merge
data:
  password: ENC[AES256_GCM,data:71U8fDH7Xfte+ppwe5PN8vBsoZcETrIMVCzknA==,iv:+VIirbaGBK/MJ9+3lJ1K0oddVPR7fm/v7qj58poFP7k=,tag:0gFTIHOiwZ1018LI+R+T6A==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBnN1ZLSndXa05Zd1dGVExy
        WEhzR1pXMDFvRjdHaHpLU09ENE5OcEtKSzA4ClNzOUlMZk11Ulpjc0dBc3o1NVFY
        SkNDNGpDTnVKTmZ0M0hKd01VYlBGdWsKLS0tIFlzYjFtNVNVa1hnTzNwQzZmWkhk
        SFArWHhxZ3l3VjlSWVBLUXRVUlMwTmcK41rZKLEEbVVXTF2KQSqwF5bPyQ09Xwno
        bY3RX6aWS+z39SKEUc52aYZWaKHLQfQyLehgHPUkgENdJ9+rbMh3wg==
        -----END AGE ENCRYPTED FILE-----
      recipient: age12ff67u8aq5k9gsuxntkzah2z48098zwgsagk9qz8m2pkxtw4yp3qx0984l
  encrypted_regex: ^(data|stringData)$
  lastmodified: "2027-01-02T10:16:17Z"
  mac: ENC[AES256_GCM,data:qcI4/+bOUG1sCL8JtSSe6um6Fg6ZyyTa8KJLMSZGBjwf+Txqax32KVZjgkzBy1U/PKzOYej7gmEcR+fssUN3mADS6J9/RKC2dIERBOPyNOxHfnMa+zgI7yQUsdPpysCtw7cJ358pv30JZMQRt0obKrVSNHGrjQgFtXkVWiTiDW8=,iv:k0RxOdITXqIF3sFjsIsVrUd+jWsa/P1KmfFterSlli4=,tag:SJPDBNqhHgYMypkQ3CNmqw==,type:str]
  version: 3.13.1
