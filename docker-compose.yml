# Fill in .env (see .env.example), then: docker compose [--profile gpu] up --build
name: hpnet

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # rotates, which the default driver doesn't

x-hpnet: &hpnet
  <<: *confined
  pull_policy: build
  env_file: [{path: .env, required: false}]
  environment:
    HPNET_ADMIN_TOKEN: ${HPNET_ADMIN_TOKEN:?set it in .env, as .env.example shows}
    HPNET_DATABASE_URL: postgresql://hpnet@postgres/hpnet
    # Outside the URL, where a password would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as .env.example shows}
    # In .env, these two say where the port is published.
    HPNET_HOST: 0.0.0.0
    HPNET_PORT: 8000
    GRAFANA_PASSWORD: "" # in .env too, but not this service's to know
  ports: ["${HPNET_HOST:-127.0.0.1}:${HPNET_PORT:-8000}:8000"]
  volumes: ["./models:/models:ro"]
  tmpfs: [/tmp]
  stop_grace_period: 40s
  depends_on:
    postgres: {condition: service_healthy}

services:
  hpnet:
    <<: *hpnet
    profiles: ["", cpu] # the empty profile is active only when no other is asked for
    image: hpnet:cpu
    build: {context: ., target: cpu}

  hpnet-gpu:
    <<: *hpnet
    profiles: [gpu]
    image: hpnet:cuda
    build: {context: ., target: cuda}
    networks:
      default: {aliases: [hpnet]}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  # With --profile cpu or gpu beside it. The user 10001 must be able to write to ./models.
  learner:
    <<: *hpnet
    profiles: [learn]
    image: hpnet:learner
    build: {context: ., target: learner}
    ports: []
    volumes: ["./models:/models", "learner:/data"]
    cpu_shares: 128 # serving goes first

  postgres:
    <<: *confined
    image: postgres:17-bookworm
    user: postgres
    environment:
      POSTGRES_USER: hpnet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as .env.example shows}
    volumes: ["postgres:/var/lib/postgresql/data"]
    tmpfs: [/tmp, "/run/postgresql:mode=1777"]
    shm_size: 256m
    healthcheck:
      # Over TCP: while the database is first made, only its Unix socket answers.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hpnet]
      interval: 5s
      start_period: 60s

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.3.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env, as .env.example shows}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/hpnet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    tmpfs: [/tmp]

volumes:
  learner:
  postgres:
  prometheus:
  grafana:
