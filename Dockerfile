FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/fairshelf/bin:$PATH
WORKDIR /source
COPY constraints.txt .
# The default build of torch brings several gigabytes of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python -m venv /opt/fairshelf \
    && pip install --constraint constraints.txt --no-deps --index-url "$TORCH_INDEX" torch==2.13.0
COPY pyproject.toml README.md ./
COPY app app
COPY model model
COPY migrations migrations
RUN pip install --constraint constraints.txt ".[postgres,s3]"

FROM python:3.11-slim
COPY --from=build /opt/fairshelf /opt/fairshelf
RUN useradd --uid 1000 fairshelf && install -d -o fairshelf -m 700 /data
USER 1000
ENV PATH=/opt/fairshelf/bin:$PATH FAIRSHELF_HOME=/data NUMBA_CACHE_DIR=/data/compiled
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health/ready')"]
ENTRYPOINT ["fairshelf"]
CMD ["serve", "--host", "0.0.0.0"]
