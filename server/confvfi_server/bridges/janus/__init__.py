"""The bridge to a Janus VideoRoom."""
