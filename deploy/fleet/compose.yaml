# The fleet's two servers: see docs/fleet.md. They listen only on this computer, unless LISTEN is set.
name: memory-layer-fleet

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: owner
      POSTGRES_DB: fleet
      POSTGRES_PASSWORD: ${PGPASSWORD:?set PGPASSWORD to the owner's password}
    ports: ["${LISTEN:-127.0.0.1}:5432:5432"]
    volumes: ["index:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, owner, -d, fleet]
      interval: 10s
      start_period: 30s

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only its S3 port asks for credentials, so the others stay inside the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -s3 -s3.ip.bind=0.0.0.0 -s3.config=/etc/seaweedfs/s3.json
    ports: ["${LISTEN:-127.0.0.1}:8333:8333"]
    volumes:
      - cases:/data
      - {type: bind, source: ./s3.json, target: /etc/seaweedfs/s3.json, read_only: true}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 10s
      start_period: 30s

volumes:
  index:
  cases:
