"""History from a clone's log."""
