# One image for the Prefect server, the worker and the service. Build it from the checkout's root.
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/cardiopipe UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /source
# The packages come first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --all-extras --no-install-project
COPY . .
RUN uv sync --locked --no-dev --all-extras --no-editable

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 cardiopipe \
    && install --directory --owner cardiopipe --group cardiopipe /workspace
COPY --from=build /opt/cardiopipe /opt/cardiopipe
ENV PATH=/opt/cardiopipe/bin:$PATH
USER 1000
WORKDIR /workspace
CMD ["cardiopipe", "--help"]
