"""Training, from a folder of footage to a checkpoint. Needs neither av nor aiortc."""
