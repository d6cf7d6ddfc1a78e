"""What every other folder of the relay shares."""
