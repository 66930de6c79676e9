# Both games and their players. It runs as root, because the platform's local runner mounts a
# folder that only root can read.
ARG BASE=python:3.12-slim
FROM ${BASE}

# For a build that has wheels in a folder and no package index.
ARG PIP_NO_INDEX=0
ARG PIP_FIND_LINKS

# Numba keys its cache by CPU, so the kernels are compiled for any CPU and not for the builder's.
ENV NUMBA_CACHE_DIR=/opt/kernels NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES="" \
    OPENBLAS_NUM_THREADS=1 PYTHONUNBUFFERED=1

COPY . /src
RUN python3 -m pip install --no-cache-dir -c /src/constraints.txt /src \
    && rm -r /src \
    && python3 -m bridge.coworld.warm \
    && for program in tribunal tribunal-player chorus chorus-player; do \
         ln -s "$(command -v "$program")" "/bin/$program"; \
       done

EXPOSE 8080
CMD ["/bin/tribunal"]
