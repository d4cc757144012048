"""Applying what handlers have decided, and the storage that remembers it."""
