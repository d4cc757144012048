"""The special types that a setting can have."""

from typing import Annotated

from msgspec import Meta

Login = Annotated[str, Meta(title="login")]
Pattern = Annotated[str, Meta(title="path pattern")]
ADDS_UP = Meta(extra={"adds_up": True})  # a repository's list extends the organisation's instead of replacing it
