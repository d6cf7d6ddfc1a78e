# MediaMTX and the relay in one pod. They talk over loopback.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: confvfi
spec:
  strategy: {type: Recreate, rollingUpdate: null} # two SFUs would not know each other's streams
  template:
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: relay
          args: [serve, --config, /etc/confvfi/relay.toml]
          env:
            - {name: CONFVFI_DRAIN_S, value: "0"} # the SFU stops with it
          # The SFU must stay in its Service while a worker is being replaced.
          readinessProbe:
            httpGet: {path: /healthz}
          volumeMounts:
            - {name: config, mountPath: /etc/confvfi}
        - name: mediamtx
          image: bluenviron/mediamtx:1.17.1
          args: [/etc/confvfi/mediamtx.yml]
          ports:
            - {name: webrtc, containerPort: 8889}
            - {name: media, containerPort: 8189, protocol: UDP}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/confvfi}
      volumes:
        - name: config
          configMap: {name: confvfi-sidecar}
