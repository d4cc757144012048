"""Reading what people wrote on GitHub."""
