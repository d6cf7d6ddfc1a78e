# Build from the repository's root:
#   docker build -f docker/Dockerfile --target cpu -t confvfi:cpu .
#   docker build -f docker/Dockerfile --target cuda -t confvfi:cuda .

FROM python:3.11-slim-bookworm AS base
RUN useradd --uid 10001 --create-home confvfi \
    && install -d -o confvfi /var/cache/confvfi
ENV PATH=/opt/confvfi/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    XDG_CACHE_HOME=/var/cache/confvfi \
    CONFVFI_HOST=0.0.0.0 \
    CONFVFI_MEDIA_PORTS=[40000,40199]
COPY docker/healthcheck.py docker/warm_up.py /usr/local/lib/confvfi/
EXPOSE 8080 40000-40199/udp
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "/usr/local/lib/confvfi/healthcheck.py"]
ENTRYPOINT ["confvfi"]
CMD ["serve"]

# torch's CUDA wheels carry their own libraries; the driver comes from the host.
FROM base AS cuda
# Triton compiles its launchers at run time. Python's own headers come with the base image.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
ARG TORCH_INDEX=https://download.pytorch.org/whl/cu130
RUN --mount=type=bind,target=/source sh /source/docker/install.sh /source /opt/confvfi "$TORCH_INDEX"
# GKE mounts the driver and nvidia-smi under /usr/local/nvidia, and sets no path to them.
ENV PATH=$PATH:/usr/local/nvidia/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib:/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    TRITON_CACHE_DIR=/var/cache/confvfi/triton
USER 10001
RUN python /usr/local/lib/confvfi/warm_up.py

FROM base AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN --mount=type=bind,target=/source sh /source/docker/install.sh /source /opt/confvfi "$TORCH_INDEX"
USER 10001
RUN python /usr/local/lib/confvfi/warm_up.py
