"""Media processes: streams spread over several event loops, behind one front process."""
