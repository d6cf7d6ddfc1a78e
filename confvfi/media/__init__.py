"""YUV pictures, what changes between them, and video files."""
