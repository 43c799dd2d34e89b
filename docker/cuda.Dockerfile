# Take a base whose CUDA has the same major version as your torch's.
ARG BASE_IMAGE=docker.io/nvidia/cuda:13.0.1-devel-ubuntu24.04
FROM ${BASE_IMAGE}
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates ccache g++ ninja-build python3 python3-dev python3-venv \
 && rm -rf /var/lib/apt/lists/*
