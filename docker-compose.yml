# Jurat on one machine. It takes four secrets from .env: docs/operations.md shows how to make them.
name: jurat

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-jurat: &jurat
  <<: *confined
  build: .
  user: "10001"
  init: true
  read_only: true
  tmpfs: [/tmp]
  volumes: ["./deploy/jurat.toml:/etc/jurat/jurat.toml:ro"]

x-settings: &settings
  JURAT_CONFIG: /etc/jurat/jurat.toml
  JURAT_DATABASE_URL: postgresql://jurat@postgres/jurat
  # Outside the URL, a password needs no escaping.
  PGPASSWORD: ${JURAT_DB_PASSWORD:?Set it in .env; see docs/operations.md}
  JURAT_TEMPORAL_ADDRESS: temporal:7233
  # No port is published for metrics: only this file's network reaches them.
  JURAT_METRICS_HOST: 0.0.0.0
  JURAT_METRICS_PORT: "9464"
  JURAT_JUDGE_PROVIDER: ${JURAT_JUDGE_PROVIDER:-}
  JURAT_JUDGE_MODEL: ${JURAT_JUDGE_MODEL:-}

x-temporal-tools: &temporal-tools
  <<: *confined
  # Keep this tag and the server's the same: it holds that server's schema.
  image: temporalio/admin-tools:1.31.2
  user: temporal
  restart: on-failure:3
  volumes: ["./deploy:/deploy:ro"]

x-patience: &patience
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

services:
  postgres:
    <<: *confined
    image: postgres:16.15-bookworm
    user: postgres
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env; see docs/operations.md}
      JURAT_DB_PASSWORD: ${JURAT_DB_PASSWORD:?Set it in .env; see docs/operations.md}
      TEMPORAL_DB_PASSWORD: ${TEMPORAL_DB_PASSWORD:?Set it in .env; see docs/operations.md}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *patience
      # Over TCP, since a first start answers on its socket before the databases exist.
      test: [CMD, pg_isready, --host, 127.0.0.1]

  temporal-schema:
    <<: *temporal-tools
    command: [sh, /deploy/temporal-schema.sh]
    environment:
      SQL_PASSWORD: ${TEMPORAL_DB_PASSWORD:?Set it in .env; see docs/operations.md}
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    <<: *confined
    image: temporalio/server:1.31.2
    user: temporal
    restart: unless-stopped
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_DB_PASSWORD:?Set it in .env; see docs/operations.md}
      BIND_ON_IP: 0.0.0.0
      # It cannot be changed after the first start.
      NUM_HISTORY_SHARDS: "16"
      DYNAMIC_CONFIG_FILE_PATH: /deploy/temporal.yaml
    volumes: ["./deploy:/deploy:ro"]
    healthcheck:
      <<: *patience
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    <<: *temporal-tools
    command: [sh, /deploy/temporal-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    <<: *confined
    image: temporalio/ui:2.52.1
    user: temporal
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/"]
    depends_on:
      temporal: { condition: service_healthy }

  migrate:
    <<: *jurat
    command: [jurat, migrate]
    environment: *settings
    depends_on:
      postgres: { condition: service_healthy }

  api:
    <<: *jurat
    command: [jurat, serve, --host, 0.0.0.0, --port, "8420"]
    restart: unless-stopped
    environment:
      <<: *settings
      JURAT_BOOTSTRAP_KEY: ${JURAT_BOOTSTRAP_KEY:?Set it in .env; see docs/operations.md}
      JURAT_GRPC_PORT: "4317"
    # Docker picks the host's gRPC port unless .env names one, since a Collector may already have 4317.
    ports: ["127.0.0.1:8420:8420", "127.0.0.1:${JURAT_GRPC_PORT:-}:4317"]
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8420/readyz')"]
    depends_on: &prepared
      migrate: { condition: service_completed_successfully }
      temporal-namespace: { condition: service_completed_successfully }

  worker:
    <<: *jurat
    command: [jurat, worker]
    restart: unless-stopped
    stop_grace_period: 30s
    deploy: { replicas: 2 }
    environment:
      <<: *settings
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/metrics')"]
    depends_on: *prepared

volumes:
  postgres:
