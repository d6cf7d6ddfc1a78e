"""Running models on a CPU: OpenVINO or PyTorch for the layers, fused kernels for the sampling."""
