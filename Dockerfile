# docker build -t pan-verifier .                 runs on a GPU if there is one, else on the CPU
# docker build -t pan-verifier --target cpu .    smaller: no CUDA and no base checkpoints
# --build-arg MODEL=my-model bakes in a model folder of yours and makes it the default.
ARG BASE=python:3.11-slim-bookworm

# hadolint ignore=DL3006
FROM ${BASE} AS base
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
ARG MODEL=""
ENV PATH=/app/.venv/bin:$PATH \
    HF_HUB_CACHE=/app/checkpoints \
    PAN_VERIFIER_CACHE=/app/converted \
    PAN_VERIFIER_MODEL=${MODEL:+/app/model}
WORKDIR /app

FROM base AS build
ARG TORCH_INDEX=https://download.pytorch.org/whl
COPY .ci/requirements.lock /source/
RUN python3 -m venv /app/.venv \
    && pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX/cpu" torch==2.13.0+cpu \
    && pip install --no-cache-dir --no-deps -r /source/requirements.lock \
    && rm -rf /app/.venv/lib/python3*/site-packages/torch/include \
        /app/.venv/lib/python3*/site-packages/torch/test
COPY . /source
ARG MODEL=""
ARG DOWNLOAD="--model default --model hybrid --model fast-detect-gpt"
# hadolint ignore=DL3013,SC2086
RUN pip install --no-cache-dir --no-deps /source \
    && cp /source/run.sh /app/ \
    && if [ -n "$MODEL" ]; then cp -r "/source/$MODEL" /app/model; DOWNLOAD="--model /app/model"; fi \
    && pan-verifier download $DOWNLOAD \
    && mkdir -p /app/checkpoints /app/converted \
    && mv /app/checkpoints /checkpoints \
    && chmod -R a+rX /app /checkpoints

FROM base AS cpu
COPY --from=build /app /app
ENV HF_HUB_OFFLINE=1
ENTRYPOINT ["/app/run.sh"]

FROM build AS build-cuda
ARG TORCH_INDEX=https://download.pytorch.org/whl
# CUDA 12.6 is the last that TIRA's GTX 1080 can use.
RUN pip install --no-cache-dir --extra-index-url "$TORCH_INDEX/cu126" torch==2.13.0+cu126

FROM base AS cuda
COPY --from=build-cuda /app /app
COPY --from=build-cuda /checkpoints /app/checkpoints
ENV HF_HUB_OFFLINE=1 NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENTRYPOINT ["/app/run.sh"]
