"""From a stored delivery to the writes that it leads to."""
