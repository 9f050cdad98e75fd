# One image for the Prefect server and worker and for every Ray node. From the project's root:
#   docker build -f infra/Dockerfile -t thenwhat .
FROM python:3.11-slim-bookworm

# KubeRay's probes call wget, and torch compiles some kernels on first use.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY . .
# torch's Linux wheel brings CUDA with it, so the host needs only a driver.
RUN pip install --no-cache-dir --constraint constraints.txt . "ray[default]" \
    && useradd --create-home --uid 1000 thenwhat

USER 1000
# Prefect copies its UI before it serves it, by default into site-packages, which is root's.
ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/thenwhat/prefect-ui \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["thenwhat", "--help"]
