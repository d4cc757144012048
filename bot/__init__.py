"""Usher's core. The features built on it are in the handlers package."""

# Raise it with any change to what commands cache: the parsed log, the experience or the policy.
__version__ = "0.4.0"
