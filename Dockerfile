FROM python:3.14-slim AS build
COPY pyproject.toml README.md /source/
COPY stream /source/stream
COPY examples /source/examples
RUN python -m venv /opt/belief-stream && /opt/belief-stream/bin/pip install --no-cache-dir "/source[avro,protobuf]"

FROM python:3.14-slim
COPY --from=build /opt/belief-stream /opt/belief-stream
RUN useradd --uid 10001 --create-home belief && install -d -o belief /data
WORKDIR /app
COPY examples examples
# The install is read-only to this user, so compiled kernels are kept in its home.
ENV PATH=/opt/belief-stream/bin:$PATH PYTHONUNBUFFERED=1 NUMBA_CACHE_DIR=/home/belief/.cache/numba
USER 10001
# Compile them now, so that a new container need not.
RUN belief-stream replay examples/saso/model.yaml examples/saso/reports.jsonl > /dev/null
EXPOSE 8080
ENTRYPOINT ["belief-stream"]
CMD ["--help"]
