"""Reading and checking `usher.yml`."""
