"""The identity that Usher acts as on GitHub. An App's installation on the server, and a token in the Action."""

from typing import Protocol


class Credentials(Protocol):
    id: int  # what is cached for one id is never shown to another
    lack_message: str  # a sentence, with `{}` for the missing permissions

    async def lacks(self, needed: dict[str, str]) -> list[str]:
        """Those of these permissions that are known to be missing, each as `name: level`."""

    async def app_name(self) -> str:
        """The login under which Usher comments, without `[bot]`. Empty if it is not one that people can address."""

    def starts_workflows(self) -> bool:
        """Whether what Usher does can start a workflow. Nothing that a workflow's own token does can."""
