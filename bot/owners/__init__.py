"""Readers of owner files: CODEOWNERS, OWNERS and MAINTAINERS."""
