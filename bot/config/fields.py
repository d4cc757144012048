"""The special types that a setting can have."""

from typing import Annotated

from msgspec import Meta

Login = Annotated[str, Meta(title="login")]
Person = Annotated[str, Meta(title="login or team")]  # a team is org/name, and stands for its members
Pattern = Annotated[str, Meta(title="path pattern")]
Label = Annotated[str, Meta(title="label")]
LabelOrOff = Annotated[str, Meta(title="label or `off`")]
# This marks a list in which a repository's entries extend the organisation's instead of replacing them.
ADDS_UP = Meta(extra={"adds_up": True})
