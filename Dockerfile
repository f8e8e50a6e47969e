# docker build -t hpnet:cpu .
# docker build -t hpnet:cuda --target cuda .
# docker build -t hpnet:learner --target learner .
FROM python:3.11-slim-bookworm AS python


FROM python AS wheel
WORKDIR /src
COPY deploy/requirements/build.txt ./
RUN pip install --no-cache-dir --require-hashes -r build.txt
COPY . .
RUN hatchling build --target wheel --directory /wheel


FROM python AS runtime
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data hpnet \
    && install -d --owner hpnet --group hpnet --mode 700 /data \
    && install -d /models
ENV HPNET_HOST=0.0.0.0 HPNET_DATA_DIR=/data HPNET_MODELS_DIR=/models
# ONNX Runtime otherwise reports its use to Microsoft.
ENV ORT_DISABLE_TELEMETRY=1
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s CMD ["python", "-c", \
    "import http.client, os; \
    server = http.client.HTTPConnection('127.0.0.1', os.getenv('HPNET_PORT') or 8000); \
    server.request('GET', '/readyz'); \
    raise SystemExit(server.getresponse().status != 200)"]
ENTRYPOINT ["hpnet"]
CMD ["serve"]


# CUDA and cuDNN come as wheels, and the container runtime mounts the host's driver.
FROM runtime AS cuda
RUN --mount=source=deploy/requirements,target=/requirements \
    pip install --no-cache-dir --require-hashes --only-binary :all: -r /requirements/cuda.txt
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir --no-index --no-deps /wheel/*.whl
# Some clusters mount the driver in this folder and leave the loader's cache as it is.
ENV HPNET_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
VOLUME ["/data", "/tmp"]
USER 10001:10001


# The CPU image with torch. /data keeps pretrained weights and features from one start to the next.
FROM runtime AS learner
RUN --mount=source=deploy/requirements,target=/requirements \
    pip install --no-cache-dir --require-hashes --only-binary :all: -r /requirements/learner.txt
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir --no-index --no-deps /wheel/*.whl
HEALTHCHECK NONE
VOLUME ["/data", "/tmp"]
USER 10001:10001
CMD ["learn"]


# cpu.txt has the small build of ONNX Runtime in place of the GPU one that the wheel asks for.
FROM runtime AS cpu
RUN --mount=source=deploy/requirements,target=/requirements \
    pip install --no-cache-dir --require-hashes --only-binary :all: -r /requirements/cpu.txt
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir --no-index --no-deps /wheel/*.whl
VOLUME ["/data", "/tmp"]
USER 10001:10001
