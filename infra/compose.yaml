# What `make up` starts, in containers. With AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and
# PREFECT_API_AUTH_STRING set to secrets of your choosing:
#   docker compose -f infra/compose.yaml up --build
name: thenwhat

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose a key id for SeaweedFS}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose a secret key for SeaweedFS}

x-no-proxy: &no-proxy
  # Docker hands its own proxy settings to every container.
  no_proxy: &hosts localhost,127.0.0.1,prefect,s3,${no_proxy:-${NO_PROXY:-}}
  NO_PROXY: *hosts

x-client: &client
  image: thenwhat
  pull_policy: never
  environment:
    <<: [*keys, *no-proxy]
    AWS_ENDPOINT_URL_S3: http://s3:8333
    PREFECT_API_AUTH_STRING: &password ${PREFECT_API_AUTH_STRING:?choose a USER:PASSWORD for Prefect}
    PREFECT_API_URL: http://prefect:4200/api
    THENWHAT_STORE: s3://thenwhat/store
  depends_on:
    prefect: {condition: service_healthy}
    s3: {condition: service_started}

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    # With the master's usual gRPC port, this version may spin on a core while idle.
    # Only S3 checks keys, so the master, the volume server and the filer stay in the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.port.grpc=19334
      -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=1000
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0 -s3.allowedOrigins=http://127.0.0.1:8333
    environment: *keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]

  prefect:
    image: thenwhat
    build: {context: .., dockerfile: infra/Dockerfile}
    command: prefect server start --host 0.0.0.0
    environment:
      <<: *no-proxy
      PREFECT_SERVER_API_AUTH_STRING: *password
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200,http://localhost:4200
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:4200/api/health"]
      interval: 5s
      retries: 40
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/thenwhat"]

  worker:
    <<: *client
    command: prefect worker start --pool thenwhat --type process --install-policy never
    restart: unless-stopped
    shm_size: 4gb
    volumes: ["cache:/home/thenwhat"]

  # It fails, and is started again, until SeaweedFS is up and the worker has made its pool.
  deploy:
    <<: *client
    command:
      - sh
      - -c
      - >-
        python -c "import s3fs; s3fs.S3FileSystem().makedirs('thenwhat', exist_ok=True)"
        && prefect --no-prompt deploy --all
    restart: on-failure

volumes:
  cache:
  prefect:
  s3:
