"""The record of a merged change, and the importers that produce it."""
