"""YUV pictures, and their conversions."""
