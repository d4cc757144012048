"""Every feature, in the order in which they run."""

FEATURES = []
