"""Talking to GitHub: the client, the queries and the shapes of its answers."""
