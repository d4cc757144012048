"""Who should review a change, learned from history. No clock, and no I/O but the packaged weights."""
