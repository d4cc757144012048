"""The state of a review, its blockers, and entries of the queue, as pure functions."""
