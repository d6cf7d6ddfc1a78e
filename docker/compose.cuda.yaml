# Give it after compose.yaml, to run the relay on NVIDIA GPUs.
services:
  relay:
    image: confvfi:cuda
    build:
      target: cuda
    environment:
      CONFVFI_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
