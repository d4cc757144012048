"""The GitHub API: the client, the queries and the response types."""
