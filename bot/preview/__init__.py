"""Running the real pipeline on one live pull request, with a token that is only ever used to read."""
