"""The identity that Usher acts as on GitHub. An App's installation on the server, and a token in the Action."""

from typing import Protocol


class Credentials(Protocol):
    id: int  # what is cached for one id is never shown to another
    has_own_login: bool  # false if other programs may comment under the same one
    lack_message: str  # a sentence, with `{}` for the missing permissions

    async def lacks(self, needed: dict[str, str]) -> list[str]:
        """Those of these permissions that are known to be missing, each as `name: level`."""

    async def app_name(self) -> str:
        """The login under which Usher comments, without `[bot]`. Empty if it is not one that people can address."""
