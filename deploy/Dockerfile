# Untested: the project's checks run without a Docker engine. Build from the repository's root:
#   docker build --file deploy/Dockerfile --tag taskbay .

FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/taskbay \
    && /opt/taskbay/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
COPY --from=build /opt/taskbay /opt/taskbay
# For the labels of diagrams.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-dejavu-core fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home taskbay && install -d -o taskbay -m 700 /data
USER 10001
ENV PATH=/opt/taskbay/bin:$PATH TASKBAY_DATA_DIR=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["taskbay"]
CMD ["serve", "--host", "0.0.0.0"]
