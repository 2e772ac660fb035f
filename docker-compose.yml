# The demo's catalogue: docker compose up --build --wait, then curl 127.0.0.1:3000/bestsellers/books
name: nestjs-xfetch

x-app: &app
  build: .
  environment:
    REDIS_URL: redis://redis:6379
    DATABASE_URL: postgres://postgres:${POSTGRES_PASSWORD:-catalogue}@postgres:5432/postgres

x-pod: &pod
  <<: *app
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    redis: { condition: service_healthy }
    seed: { condition: service_completed_successfully }

x-check: &check
  interval: 5s
  timeout: 5s
  retries: 12

services:
  redis:
    image: redis:8
    # Only this project's network reaches Redis and Postgres: neither publishes a port.
    command: [redis-server, /etc/redis/redis.conf, --protected-mode, 'no']
    restart: unless-stopped
    volumes: [./deploy/redis.conf:/etc/redis/redis.conf:ro]
    healthcheck:
      <<: *check
      test: [CMD, redis-cli, ping]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-catalogue}
    volumes: [catalogue:/var/lib/postgresql/data]
    healthcheck:
      <<: *check
      # Over TCP, which the server that the image runs for its own set-up does not listen on.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]

  seed:
    <<: *app
    command: [node, build/nest/apps/seed/src/main.js]
    depends_on:
      postgres: { condition: service_healthy }

  api:
    <<: *pod
    command: [node, build/nest/apps/api/src/main.js]
    ports: ['127.0.0.1:3000:3000', '127.0.0.1:9464:9464']
    healthcheck:
      <<: *check
      test: [CMD, node, -e, "fetch('http://127.0.0.1:3000/health/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"]

  worker:
    <<: *pod
    command: [node, build/nest/apps/worker/src/main.js]
    ports: ['127.0.0.1:9465:9465']
    healthcheck:
      <<: *check
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9465/metrics').then(({ ok }) => process.exit(ok ? 0 : 1))"]

volumes:
  catalogue:
