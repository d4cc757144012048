"""Prometheus metrics, served at /metrics."""

from prometheus_client import Counter, Histogram

DELIVERIES = Counter("usher_deliveries", "Webhook deliveries, by outcome", ["outcome"])
JOBS = Counter("usher_jobs", "Runs of stored jobs, by outcome", ["outcome"])
JOB_DELAY = Histogram("usher_job_delay_seconds", "From when a job was due until it was done")
GITHUB_REQUESTS = Counter("usher_github_requests", "Requests to GitHub, by the status of the reply", ["status"])
