"""The two exceptions that cross every layer."""

from datetime import datetime


class BadInput(Exception):
    """Its message is one line that names the file, the place and the cause. Commands exit with status 2."""


class Later(Exception):
    """The work cannot go on before this time. Waiting is not a failure, so it uses up no attempt."""

    def __init__(self, at: datetime, why: str) -> None:
        super().__init__(why)
        self.at = at
