apiVersion: apps/v1
kind: Deployment
metadata:
  name: confvfi
spec:
  # A spare pod would wait for ever for a node whose host port is free, so an old one goes first.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  progressDeadlineSeconds: 1200 # a drain, a pull and a start
  selector:
    matchLabels: {app: confvfi}
  template:
    metadata:
      labels: {app: confvfi}
    spec:
      # Media is UDP straight from a client to one pod, which no Service can route.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 630 # CONFVFI_DRAIN_S, and time to hang up
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: relay
          image: confvfi:cpu
          env:
            - name: CONFVFI_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: confvfi, key: admin-token}
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
            - {name: CONFVFI_MEDIA_ADDRESSES, value: '["$(NODE_IP)", "127.0.0.1"]'}
            - {name: CONFVFI_MEDIA_PORTS, value: "[40000, 41999]"}
            - {name: CONFVFI_WORKERS, value: "2"}
            - {name: CONFVFI_MEDIA_PROCESSES, value: "2"}
            - {name: CONFVFI_DRAIN_S, value: "600"}
            - {name: CONFVFI_LOG_FORMAT, value: json}
            - {name: CONFVFI_LOG_LEVEL, value: info}
          ports:
            # The host port also keeps two relays off one node.
            - {name: http, containerPort: 8080, hostPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            # No CPU limit: throttling makes frames late.
            requests: {cpu: "4", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
