"""Viewers: what each is sent, and at what bit rate."""
