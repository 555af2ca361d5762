FROM python:3.13-slim AS build
WORKDIR /source
RUN python -m venv /opt/rwis
COPY requirements.lock ./
RUN /opt/rwis/bin/pip install --no-cache-dir --no-deps --requirement requirements.lock
COPY pyproject.toml README.md ./
COPY app app
COPY migrations migrations
RUN /opt/rwis/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
RUN useradd --uid 10001 --home-dir /var/lib/rwis --no-create-home rwis \
    && install --directory --owner rwis --group rwis /var/lib/rwis /var/lib/rwis/models /var/cache/rwis
COPY --from=build /opt/rwis /opt/rwis
# The installed package is read-only to this user, so compiled code and fonts are cached elsewhere.
ENV PATH=/opt/rwis/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/cache/rwis/numba \
    MPLCONFIGDIR=/var/cache/rwis/matplotlib \
    RWIS_MODEL_DIR=/var/lib/rwis/models
USER 10001
WORKDIR /var/lib/rwis
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=5); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["rwis"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
