"""What several features share, on top of the handlers' API."""
