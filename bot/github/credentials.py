"""The identity that Usher acts as on GitHub. On the server, this is an App installation."""

from typing import Protocol


class Credentials(Protocol):
    id: int  # what is cached for one id is never shown to another

    async def lacks(self, needed: dict[str, str]) -> list[str]:
        """Those of these permissions that are known to be missing, each as `name: level`."""

    async def app_name(self) -> str:
        """The login under which Usher comments, without `[bot]`."""
