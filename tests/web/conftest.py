from tests.web.visiting import tab, watched

__all__ = ["tab", "watched"]
