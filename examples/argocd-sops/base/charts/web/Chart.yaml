apiVersion: v2
name: web
description: A web server with an administrator's login
version: 1.0.0
