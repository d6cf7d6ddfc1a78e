# Give it after compose.yaml, to run the relay on NVIDIA GPUs.
services:
  relay:
    image: confvfi:cuda
    build:
      target: cuda
    environment:
      CONFVFI_DEVICE: cuda
    shm_size: 256m # 12.4 MB for each GPU's worker
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
