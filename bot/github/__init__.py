"""Talking to GitHub, and a GitHub that works offline."""
