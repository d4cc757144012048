"""The server's routes: the webhook, health checks and the dashboard."""
