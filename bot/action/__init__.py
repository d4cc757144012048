"""One run inside GitHub Actions, with a token for credentials and GitHub itself for storage."""
