"""The error for anything that the user can put right."""


class BadInput(Exception):
    """Its message is one line that names the file, the place and the cause. Commands exit with status 2."""
