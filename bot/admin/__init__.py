"""Creating the App, and checking a deployment."""
