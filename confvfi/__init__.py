"""A real-time gap filler for video calls."""
