# The relay believes X-Forwarded-For from these networks, where the router and an ingress are.
# Otherwise every client would share the router's request rate.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: confvfi
spec:
  template:
    spec:
      containers:
        - name: relay
          env:
            - name: FORWARDED_ALLOW_IPS
              value: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,fc00::/7,127.0.0.1
