# Needs rwis.toml, and POSTGRES_PASSWORD in .env, beside this file. See docs/docker.md.
name: rwis

x-password: &password ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}

x-rwis: &rwis
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 1m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    db:
      condition: service_healthy
  environment:
    RWIS_DATABASE_URL: postgresql://rwis@db/rwis
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: *password
    RWIS_ADMIN_TOKEN:
  configs:
    - source: settings
      target: /var/lib/rwis/rwis.toml
  volumes:
    - models:/var/lib/rwis/models
    - cache:/var/cache/rwis

services:
  db:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: rwis
      POSTGRES_DB: rwis
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets the database up listens on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rwis]
      interval: 5s
      retries: 24

  api:
    <<: *rwis
    command: [serve, --host, 0.0.0.0, --port, "8000", --no-jobs]
    ports:
      - ${PUBLISH:-127.0.0.1:8000}:8000

  worker:
    <<: *rwis
    command: [worker]
    healthcheck:
      # It serves no HTTP. The API's /readyz reports on its jobs.
      disable: true

configs:
  settings:
    file: rwis.toml

volumes:
  database:
  models:
  cache:
