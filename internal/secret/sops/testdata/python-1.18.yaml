apiVersion: ENC[AES256_GCM,data:j2k=,iv:wESSAB1xZ7wRZQdeP2cQMQG+D7slGIRTJAtiMEM8WFA=,tag:JDQXSJY0EqKmXR/SGTXdqQ==,type:str]
kind: ENC[AES256_GCM,data:7kDgGliM,iv:8jStuhG8SDbJWrcv7Rh1uQLoq2kKHld+WRh2OLhJ46Q=,tag:VR2nGx/SK/xzOrocrehyeQ==,type:str]
metadata:
    name: ENC[AES256_GCM,data:jog=,iv:7pHmAfzc15oGWzh/uyY0UB9eJ+vy5sdniTzl8Exq/F0=,tag:1685ZvEEW2WjL0Vern191w==,type:str]
stringData:
    password: ENC[AES256_GCM,data:D+RXwOX4+Q==,iv:Q7/qF+U2hU8MSQStJcKHVOcZgDTYqpKUBcIHh4LNHio=,tag:RjNmIEwnToTu+YvdNtUyyA==,type:str]
ratio: ENC[AES256_GCM,data:AAjN,iv:SVoGYmnuG/Vkmax41RwoHNl6oDrMy30Jn6X90lbujr4=,tag:T+kovtTY7PcNoZWRSXH9NA==,type:float]
count: ENC[AES256_GCM,data:jA==,iv:J8F88gaDZaNj6GzpzcPvegxzIaNHPHBjSK+zZiMdUe0=,tag:AGZGfXKcDe7czrQkBS0cpg==,type:int]
enabled: ENC[AES256_GCM,data:YLTG+g==,iv:wdR9KjfCYOUgofCCNNikDLb9BasWiUVKKHRh1CdO6Ms=,tag:P43E7JIncAmwr5au7sjUeQ==,type:bool]
list:
-   ENC[AES256_GCM,data:nQ==,iv:/vDT6gEevVY6Lj1yv39xbM/JYJnTpbDL3PMAE3REf24=,tag:baGX/Xh8dISUxxyoTmHu3Q==,type:str]
-   ENC[AES256_GCM,data:cg==,iv:7y9rqRONkZa+VWgFS7KUQt7PK2K4i6A4PIIhBaLVQjk=,tag:Ff6pkV95giXUQiCesv70zg==,type:str]
sops:
    attention: This section contains key material that should only be modified with
        extra care. See `sops -h`.
    version: '1.18'
    unencrypted_suffix: _unencrypted
    kms:
    -   arn: arn:aws:kms:eu-west-1:123456789012:key/demo
        enc: Rs+v6AV9+uQ2lHMiNY5HtOuBYpnMc/NalU+qSGewGkJNm2+fU5k8UKcsv+KcNvdgrsnZYlt1xgDdhDOI
        created_at: '2027-01-02T10:10:42Z'
    lastmodified: '2027-01-02T10:10:42Z'
    mac: ENC[AES256_GCM,data:g64FKthB3q42/urb+7qTWIDdcqFx8OppdJ01TDPljN9sLsmmGQrI7Az0Hxy9lgAWh8gI49EPcToZNFnfgNUGvSpP4OVlIicP2LjoWzq4g9DfXxomnpIQoXUHZ4pS/1bkvKEM2qt2lUvtYO08As9eyNHNOnddxp6B7cfMYCVxgzA=,iv:oC/4Ybp3YEdPkYR/x7KLCLdvCsBz7bYjrObczAXemuE=,tag:mVuQqTBp4DPbA2Pdi3y67Q==,type:str]
