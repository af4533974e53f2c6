# A cluster on one host. Untested: the project's checks run without a Docker engine.
# docs/operations.md says what to put in .env.

name: taskbay

x-taskbay: &taskbay
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    DATABASE_URL: postgres://taskbay:${POSTGRES_PASSWORD:?}@postgres/taskbay
    REDIS_URL: redis://redis:6379/0
    SECRET_KEY: ${SECRET_KEY:?}
    TASKBAY_PUBLIC_URL: ${TASKBAY_PUBLIC_URL:?}
  volumes:
    - files:/data
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_started

services:
  web:
    <<: *taskbay
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz")
      interval: 15s
      timeout: 5s

  relay:
    <<: *taskbay
    command: relay

  worker:
    <<: *taskbay
    command: worker

  migrate:
    <<: *taskbay
    command: migrate
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: taskbay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username taskbay
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  database:
  files:
