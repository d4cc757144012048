FROM python:3.11-slim
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1

WORKDIR /source
COPY requirements.txt ./
RUN pip install -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY bot bot
COPY handlers handlers
RUN pip install --no-deps . && useradd --uid 10001 usher && install -d -o usher /data

# SQLite's file goes here, unless DATABASE_URL is set. There is no VOLUME, which would pass for a lasting disk,
# and no EXPOSE, which would make Dokku publish that port instead of 80.
WORKDIR /data
USER 10001
CMD ["python", "-m", "bot", "serve"]
