apiVersion: v2
name: openldap
description: A directory server that starts as root, takes over its data and listens on port 389
version: 0.1.0
appVersion: "2.5"
