# From the root of the clone:
#   docker build -f docker/Dockerfile --target cpu -t ocrserve:cpu .
#   docker build -f docker/Dockerfile --target cuda -t ocrserve:cuda .
# Add --build-arg CUDA=12 for a driver before 580, a card before Turing, or a B200 or B300.

# Debian 12 has Python 3.11, and PyTriton needs 3.11 or 3.12 with a shared libpython.
FROM debian:bookworm-slim AS base
# Debian keeps only the newest build of a package, so a pinned one would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates libpython3.11 python3 python3-venv tini \
    && rm -rf /var/lib/apt/lists/*

FROM base AS cpu-build
COPY . /source
RUN python3 -m venv /opt/ocrserve \
    && /opt/ocrserve/bin/pip install --no-cache-dir --constraint /source/.ci/constraints.txt '/source[postgres]'

# CUDA and cuDNN come as wheels, and the driver from the host, so this needs no image of NVIDIA's.
FROM cpu-build AS cuda-build
ARG CUDA=13
RUN /opt/ocrserve/bin/pip install --no-cache-dir --constraint /source/.ci/constraints.txt \
        --constraint "/source/docker/cuda-${CUDA}.txt" '/source[cuda,triton]'

FROM base AS runtime
RUN groupadd --gid 10001 ocrserve \
    && useradd --uid 10001 --gid 10001 --home-dir /nonexistent --shell /usr/sbin/nologin --no-log-init ocrserve \
    && install --directory --owner 10001 --group 10001 /models /state
COPY docker/healthcheck.py /opt/healthcheck.py
ENV PATH=/opt/ocrserve/bin:$PATH \
    OCRSERVE_HOST=0.0.0.0 \
    OCRSERVE_REPOSITORY=/models \
    XDG_CACHE_HOME=/state/cache \
    XDG_CONFIG_HOME=/state/config \
    XDG_DATA_HOME=/state/data
USER 10001:10001
EXPOSE 5000 8000 8001
HEALTHCHECK --interval=15s --timeout=10s --start-period=10m CMD ["python3", "/opt/healthcheck.py"]
# tini reaps orphans, and signals the server alone: Triton has to outlive the requests in flight.
ENTRYPOINT ["tini", "--", "ocrserve"]
CMD ["serve"]

FROM runtime AS cuda
COPY --from=cuda-build /opt/ocrserve /opt/ocrserve
# A new named volume starts with these manifests.
RUN ocrserve init /models
# GKE mounts the driver in /usr/local/nvidia, and tells no loader.
ENV CUDA_CACHE_PATH=/state/cache/cuda \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    NVIDIA_VISIBLE_DEVICES=all \
    OCRSERVE_DEVICE=cuda \
    OCRSERVE_FRONTEND=triton
VOLUME ["/models", "/state"]

# Last, so that it is the default.
FROM runtime AS cpu
COPY --from=cpu-build /opt/ocrserve /opt/ocrserve
RUN ocrserve init /models
VOLUME ["/models", "/state"]
