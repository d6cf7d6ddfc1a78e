"""WebRTC on aiortc: offers, answers, sessions and RTP."""
