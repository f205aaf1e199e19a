replicas: 1
image: localhost/web:1.0
admin:
  user: admin
  password: change-me
