"""Choosing reviewers and explaining the choice. No I/O and no clock."""
