"""Who should review a change. Nothing here reads a clock or the network."""
