"""Parsing comments, titles and descriptions."""
