"""Declaring a feature's settings."""

from typing import Any

import msgspec


class Settings(msgspec.Struct):
    """A section of the config. Describe each field with `Annotated[TYPE, about("...")]`."""


def about(description: str, **limits: Any) -> msgspec.Meta:
    return msgspec.Meta(description=description, **limits)
