"""From a GitHub's address for people to that of its API, and back."""

from urllib.parse import urlsplit

_API_PATH = "/api/v3"


def site_of(api_url: str) -> str:
    if api_url.endswith(_API_PATH):
        return api_url.removesuffix(_API_PATH)
    return api_url.replace("://api.", "://", 1)


def api_of(address: str) -> str:
    """Takes either address. github.com and ghe.com keep their API on a host of its own."""
    parts = urlsplit(address)
    host = parts.netloc.lower().removeprefix("www.")
    if f".{host}".endswith((".github.com", ".ghe.com")):
        return f"https://api.{host.removeprefix('api.')}"
    return f"{parts.scheme}://{parts.netloc}{_API_PATH}"
