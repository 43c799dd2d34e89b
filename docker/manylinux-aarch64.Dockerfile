# The PyPA's image has every Python under /opt/python, and a gcc that targets its old libstdc++.
ARG BASE_IMAGE=quay.io/pypa/manylinux_2_28_aarch64
FROM ${BASE_IMAGE}
# apexbuild itself is mounted when the container runs, and installs torch and Ninja into its cache.
ENV PATH=/opt/python/cp311-cp311/bin:${PATH}
RUN g++ --version && python3 -m venv --help >/dev/null
