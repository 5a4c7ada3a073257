# Two servers that share their jobs in PostgreSQL, with app ports 5000 and 5001. See docs/jobs.md.
#   docker compose -f compose.yaml -f compose.shared.yaml up
x-sharing: &sharing
  depends_on:
    postgres: {condition: service_healthy}
  environment:
    OCRSERVE_JOBS: postgresql://ocrserve@postgres/ocrserve
    OCRSERVE_JOBS_KEY: "${OCRSERVE_JOBS_KEY:?make one with `openssl rand -hex 32`}"
    PGPASSWORD: &password "${POSTGRES_PASSWORD:?make one with `openssl rand -hex 32`}"

services:
  cpu: *sharing
  cuda: *sharing

  second:
    <<: *sharing
    extends: {file: compose.yaml, service: cpu}
    ports: !override ["127.0.0.1:5001:5000"]

  postgres:
    image: postgres:15-bookworm
    user: postgres
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      POSTGRES_USER: ocrserve
      POSTGRES_PASSWORD: *password
    volumes: ["jobs:/var/lib/postgresql/data"]
    tmpfs: ["/tmp:mode=1777", "/var/run/postgresql:mode=1777"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ocrserve]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

volumes:
  jobs:
