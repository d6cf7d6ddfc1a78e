"""What real frames show: cuts, text and repeats. Calls and recordings share it."""
