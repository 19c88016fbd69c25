# The image for the CronJob. Untested: no one has built it yet.
#   docker build -f configs/Dockerfile -t zooprof:0.1.0 .
FROM python:3.12-slim
COPY pyproject.toml README.md LICENSE /src/
COPY pipeline /src/pipeline
RUN pip install --no-cache-dir "/src[s3]" && rm -r /src && useradd --uid 1000 --create-home zooprof
USER 1000
CMD ["zooprof", "--help"]
