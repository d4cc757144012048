"""The server's work: storing deliveries, running them, imports and recovery."""
