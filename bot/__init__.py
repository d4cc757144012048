"""Usher's machinery. The features built on it are in the handlers package."""
