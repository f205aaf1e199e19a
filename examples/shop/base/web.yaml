apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: localhost/web:1.4
          ports:
            - {name: public, containerPort: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
spec:
  selector: {app: web}
  ports:
    - port: 80
      targetPort: pubilc
