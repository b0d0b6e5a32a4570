# A Redis and some workers on one Linux host. See docs/sandboxes.md.
name: perfmine

services:
  redis:
    image: redis:7
    # Nothing in it has to survive a restart.
    command: ["redis-server", "--save", "", "--requirepass", "${REDIS_PASSWORD:?choose a password}"]
    ports: ["${REDIS_ADDRESS:-127.0.0.1}:6379:6379"]
    restart: unless-stopped

  worker:
    build:
      context: ../..
      dockerfile: docker/fleet/Dockerfile
    command: ["worker", "--cores", "${WORKER_CORES:-2}", "--max-size", "${WORKER_CACHE:-30GB}"]
    environment:
      PERFMINE_QUEUE: "redis://:${REDIS_PASSWORD:?choose a password}@redis:6379"
    # By the host's name, a worker knows that the engine's cores are the ones that it locks.
    uts: host
    init: true
    volumes:
      # The sandboxes are containers of the host's engine, beside the worker's own.
      - /var/run/docker.sock:/var/run/docker.sock
      # Only to see how much of its disk is free.
      - ${DOCKER_ROOT:-/var/lib/docker}:${DOCKER_ROOT:-/var/lib/docker}:ro
      - /tmp/perfmine-cores:/tmp/perfmine-cores
      - workspaces:/work
    deploy:
      replicas: ${WORKERS:-2}
    depends_on: [redis]
    restart: unless-stopped

volumes:
  workspaces:
