"""Video decoders and encoders, each with a thread-backed work queue."""
