"""The bridge over plain RTP."""
