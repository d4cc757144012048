"""Converting between a GitHub's web URL and its API URL."""

from urllib.parse import urlsplit

_API_PATH = "/api/v3"


def site_of(api_url: str) -> str:
    if api_url.endswith(_API_PATH):
        return api_url.removesuffix(_API_PATH)
    return api_url.replace("://api.", "://", 1)


def api_of(address: str) -> str:
    """The API URL for a web or API URL. github.com and ghe.com have a separate API host."""
    parts = urlsplit(address)
    host = parts.netloc.lower().removeprefix("www.")
    if f".{host}".endswith((".github.com", ".ghe.com")):
        return f"https://api.{host.removeprefix('api.')}"
    return f"{parts.scheme}://{parts.netloc}{_API_PATH}"
