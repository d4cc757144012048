"""What runs without a network: the offline GitHub, replay and the demo's made-up project."""
