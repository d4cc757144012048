"""Files in which a project says who looks after what."""
