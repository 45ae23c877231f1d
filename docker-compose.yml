# Tideway on PostgreSQL and Temporal, with two workers. See docs/production.md.
name: tideway

x-worker: &worker
  build: .
  command: [worker]
  restart: unless-stopped
  networks: [front] # tasks cannot reach PostgreSQL or Temporal
  environment:
    TIDEWAY_SERVER: http://server:7878
    # Make it with: docker compose exec server tideway tokens create workers --group default
    TIDEWAY_TOKEN: ${TIDEWAY_WORKER_TOKEN:-}
    TIDEWAY_LOG_FORMAT: json
  depends_on:
    server: {condition: service_healthy}
  healthcheck:
    test: [CMD, curl, -fsS, "http://server:7878/readyz"]
    interval: 30s

services:
  postgres:
    image: postgres:16.4-bookworm
    restart: unless-stopped
    networks: [back]
    environment:
      POSTGRES_USER: tideway
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env, as from openssl rand -hex 32}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, tideway]
      interval: 5s
      retries: 24

  # It makes Temporal's databases, or brings them up to this version.
  temporal-schema:
    image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.0}
    networks: [back]
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: tideway
      SQL_PASSWORD: *password
    entrypoint: [/bin/sh, -ec]
    command:
      - |
        for pair in temporal:temporal temporal_visibility:visibility; do
          export SQL_DATABASE=$${pair%:*}
          temporal-sql-tool create
          temporal-sql-tool setup-schema -v 0.0
          temporal-sql-tool update-schema -d /etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned
        done
    depends_on:
      postgres: {condition: service_healthy}

  # The server registers its own namespace. Only the new matcher heeds the priorities of tasks.
  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.31.0}
    restart: unless-stopped
    networks: [back]
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: tideway
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
    configs: [{source: temporal, target: /etc/temporal/config/dynamicconfig/docker.yaml}]
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      retries: 36

  # It has no sign-in, so it is read-only and published on loopback alone.
  # The server offers the same pages to administrators at /temporal/.
  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    networks: [back]
    ports: ["127.0.0.1:8233:8080"]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DEFAULT_NAMESPACE: tideway
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
    depends_on:
      temporal: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8080/"]
      interval: 30s

  server:
    build: .
    restart: unless-stopped
    networks: [front, back]
    ports: ["127.0.0.1:7878:7878"]
    environment:
      TIDEWAY_DB: postgres://tideway@postgres/tideway
      PGPASSWORD: *password
      TIDEWAY_TEMPORAL: temporal:7233
      TIDEWAY_STORAGE: /data
      TIDEWAY_SLOTS: "0" # no task runs beside the database's password
      TIDEWAY_TOKEN: ${TIDEWAY_TOKEN:?set it in .env, as from openssl rand -hex 32}
      TIDEWAY_KEY: ${TIDEWAY_KEY:?set it in .env, as from openssl rand -hex 32}
      TIDEWAY_URL: ${TIDEWAY_URL:-http://127.0.0.1:7878}
      TIDEWAY_LOG_FORMAT: json
    volumes: ["server:/data"]
    depends_on:
      postgres: {condition: service_healthy}
      temporal: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:7878/readyz"]
      interval: 5s
      retries: 24

  worker-1:
    <<: *worker
    volumes: ["worker-1:/data"]

  worker-2:
    <<: *worker
    volumes: ["worker-2:/data"]

configs:
  temporal: {content: "matching.useNewMatcher: [{value: true}]"}
networks: {front: {}, back: {}}
volumes: {postgres: {}, server: {}, worker-1: {}, worker-2: {}}
