apiVersion: v1
kind: Service
metadata:
  name: sfu
spec:
  selector: {app: confvfi}
  ports:
    - {name: webrtc, port: 8889}
