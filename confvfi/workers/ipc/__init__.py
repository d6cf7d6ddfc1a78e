"""Inter-process plumbing, shared by the workers and the relay's media processes."""
