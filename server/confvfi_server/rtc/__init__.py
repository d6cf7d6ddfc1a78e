"""WebRTC on aiortc: offers, connections, codecs and tracks."""
