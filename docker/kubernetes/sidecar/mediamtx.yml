# Stands in for your own MediaMTX configuration. Only the pod's node is let in: add your users.
authInternalUsers:
  - user: any
    ips: [127.0.0.1, "::1"]
    permissions: [{action: publish}, {action: read}, {action: api}]
api: true
apiAddress: 127.0.0.1:9997
rtsp: false
rtmp: false
hls: false
srt: false
webrtcICEServers2: []
paths:
  all_others:
