"""One file for each command, which parses its options, calls the rest and prints."""
