"""Measuring and training the ranker on histories."""
