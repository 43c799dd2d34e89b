# The system of most Ascend servers. Building needs no CANN.
ARG BASE_IMAGE=docker.io/openeuler/openeuler:22.03-lts
FROM ${BASE_IMAGE}
RUN dnf install -y gcc-c++ ninja-build python3-devel python3-pip && dnf clean all
