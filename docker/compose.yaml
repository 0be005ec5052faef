# docs/operations.md says how to start this. CARDIOPIPE_TOKEN and POSTGRES_PASSWORD have no default.
x-cardiopipe: &cardiopipe
  image: cardiopipe
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["workspace:/workspace"]

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 2m

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a long secret}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      # Over TCP, because the image's first start answers on its socket before it is ready.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, prefect]

  workspace:
    <<: *cardiopipe
    restart: "no"
    command: [sh, -c, "test -f params.yaml || cardiopipe init ."]

  prefect:
    <<: *cardiopipe
    command: [cardiopipe, up, --host, 0.0.0.0, --port, "4200", --pool, cardiopipe]
    environment:
      CARDIOPIPE_TOKEN: &token ${CARDIOPIPE_TOKEN:?Set it to a long secret}
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect@database:5432/prefect
      # Outside the URL, it may hold any character.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to a long secret}
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      database: {condition: service_healthy}
      workspace: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:4200/api/ready"]

  worker:
    <<: *cardiopipe
    command: [prefect, worker, start, --pool, cardiopipe, --type, process, --limit, "4", --with-healthcheck]
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: *token
      PREFECT_WORKER_WEBSERVER_HOST: 127.0.0.1
      PREFECT_WORKER_WEBSERVER_PORT: "8080"
      PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
      DO_NOT_TRACK: "1"
    depends_on:
      prefect: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/health"]

  service:
    <<: *cardiopipe
    command: [cardiopipe, serve, "${CARDIOPIPE_STUDY:-cleveland}", --host, 0.0.0.0, --port, "8000"]
    environment:
      CARDIOPIPE_TOKEN: *token
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      workspace: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      # Unhealthy until the study has a champion.
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/health"]

volumes:
  database:
  workspace:
