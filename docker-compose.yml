x-fairshelf: &fairshelf
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    FAIRSHELF_DATABASE_URL: postgresql://fairshelf@postgres/fairshelf
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put a password of your own in .env}
    # Left unset, these are generated into the volume: docker compose exec api fairshelf keys
    FAIRSHELF_ADMIN_KEY:
    FAIRSHELF_API_KEY:
    FAIRSHELF_PUBLIC_KEY:
    FAIRSHELF_PUBLIC_RATE:
    FAIRSHELF_CORS_ORIGINS:
    FAIRSHELF_RETRAIN_EVERY_HOURS:
    FAIRSHELF_ROOT_PATH:
    FORWARDED_ALLOW_IPS:
  volumes:
    - fairshelf:/data

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: fairshelf
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a password of your own in .env}
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "fairshelf"]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data

  api:
    <<: *fairshelf
    command: ["serve", "--host", "0.0.0.0", "--no-jobs"]
    ports:
      - "127.0.0.1:8000:8000"

  worker:
    <<: *fairshelf
    command: ["worker"]
    healthcheck:
      disable: true

volumes:
  fairshelf:
  postgres:
