# Three replicas on one PostgreSQL, on ports 7411 to 7413. See docs/postgres.md. In this folder:
#
#   (umask 077; for name in POSTGRES_PASSWORD OWNER_PASSWORD REPLICA_PASSWORD MEMWARDEN_KEY; do
#       echo "$name=$(openssl rand -hex 32)"; done > .env)
#   docker compose up --detach --build
#   docker compose run --rm replica token create --role host \
#       --db 'postgres://memwarden_replica@postgres/memwarden?sslmode=disable'
name: memwarden

x-memwarden: &memwarden
  build: { context: .., dockerfile: deploy/Dockerfile }
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      OWNER_PASSWORD: ${OWNER_PASSWORD:?}
      REPLICA_PASSWORD: ${REPLICA_PASSWORD:?}
    volumes:
      - data:/var/lib/postgresql
      - ./database.sql:/docker-entrypoint-initdb.d/database.sql:ro
    networks: [store]
    healthcheck:
      # While the image runs database.sql, the server listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 60

  migrate:
    <<: *memwarden
    command: store migrate postgres://memwarden_owner@postgres/memwarden?sslmode=disable --grant memwarden_replica
    environment:
      PGPASSWORD: ${OWNER_PASSWORD:?}
    networks: [store]
    depends_on:
      postgres: { condition: service_healthy }

  replica:
    <<: *memwarden
    restart: unless-stopped
    deploy: { replicas: 3 }
    command: >-
      serve --policy /policy.toml --listen 0.0.0.0:7411
      --db postgres://memwarden_replica@postgres/memwarden?sslmode=disable
    environment:
      PGPASSWORD: ${REPLICA_PASSWORD:?}
      MEMWARDEN_KEY: ${MEMWARDEN_KEY:?}
    volumes:
      - ${POLICY:-../examples/policy.toml}:/policy.toml:ro
    ports: ["127.0.0.1:7411-7413:7411"]
    networks: [store, default]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7411/readyz"]
      interval: 10s
    depends_on:
      migrate: { condition: service_completed_successfully }

networks:
  # Only these services are on it, which is why they do without TLS.
  store: { internal: true }

volumes:
  data:
