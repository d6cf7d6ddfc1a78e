# Names every replica for the router, draining ones too: they still hold calls.
apiVersion: v1
kind: Service
metadata:
  name: confvfi-replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: confvfi}
  ports:
    - {name: http, port: 8080}
---
# Needs prometheus-adapter, with the rule in docs/containers.md.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: confvfi
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: confvfi}
  minReplicas: 2
  maxReplicas: 16
  metrics:
    - type: Pods
      pods:
        metric: {name: confvfi_worker_load_ratio}
        target: {type: AverageValue, averageValue: 600m}
  behavior:
    scaleDown:
      # A replica that goes ends the calls that outlast its drain.
      stabilizationWindowSeconds: 1800
      policies:
        - {type: Pods, value: 1, periodSeconds: 900}
