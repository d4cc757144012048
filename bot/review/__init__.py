"""The state of a review, whose turn it is, and entries of the queue, as pure functions."""
