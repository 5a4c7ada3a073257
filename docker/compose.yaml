# `docker compose up` serves on the CPU, and `docker compose up cuda` on an NVIDIA card. See docs/deploy.md.
name: ocrserve

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *confined
  depends_on:
    pull: {condition: service_completed_successfully}
  environment:
    OCRSERVE_API_KEY: "${OCRSERVE_API_KEY:?make one with `openssl rand -hex 32`}"
    OCRSERVE_JOBS_KEY: "${OCRSERVE_JOBS_KEY:-}"
    OCRSERVE_OFFLINE: "1"
  ports:
    # macOS holds port 5000.
    - "127.0.0.1:${APP_PORT:-5000}:5000"
    - "127.0.0.1:8000:8000"
    - "127.0.0.1:8001:8001"
  volumes:
    - "${MODELS:-models}:/models:ro"
    - "state:/state"
  tmpfs: ["/tmp:mode=1777"]
  restart: unless-stopped
  # The requests in flight are finished first.
  stop_grace_period: 5m

services:
  # Downloads the weights that are missing, and checks the rest.
  pull:
    <<: *confined
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
    command: [pull]
    environment: [HF_ENDPOINT, HF_TOKEN]
    volumes: ["${MODELS:-models}:/models"]
    healthcheck: {disable: true}

  cpu:
    <<: *server
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu}

  cuda:
    <<: *server
    profiles: [cuda]
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda, args: {CUDA: "${CUDA:-13}"}}
    # Uploads pass through Triton's shared memory. Only what is used counts as memory.
    shm_size: 8gb
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

volumes:
  models:
  state:
