"""Parsing boolean settings."""

_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def switch_in(written: object) -> bool | None:
    """True for a word that means yes, False for one that means no, and otherwise None."""
    return _WORDS.get(str(written).strip().lower())
