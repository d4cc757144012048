"""Running recorded deliveries through the real pipeline, on the offline GitHub."""
