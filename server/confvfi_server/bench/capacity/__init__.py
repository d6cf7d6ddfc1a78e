"""The streams suite: how many live streams a machine holds."""
