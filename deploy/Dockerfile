# One image for every role. From the repository's top: docker build --file deploy/Dockerfile --tag spanloom .
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/spanloom uv sync --no-cache --no-dev --no-editable --extra server

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home spanloom && install --directory --owner spanloom --mode 700 /data
COPY --from=build /opt/spanloom /opt/spanloom
ENV PATH=/opt/spanloom/bin:$PATH SPANLOOM_DATA_DIR=/data SPANLOOM_HOST=0.0.0.0 PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 4317 4318 8501
ENTRYPOINT ["spanloom"]
CMD ["up"]
