FROM python:3.11.15-slim-bookworm AS base

FROM base AS build
COPY . /source
RUN python -m venv /opt/jurat \
    && /opt/jurat/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[bedrock,vertex]'

FROM base
RUN useradd --uid 10001 --create-home jurat
COPY --from=build /opt/jurat /opt/jurat
ENV PATH=/opt/jurat/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/jurat
EXPOSE 8420 4317
CMD ["jurat", "serve", "--host", "0.0.0.0"]
