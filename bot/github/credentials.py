"""The identity that Usher acts as on GitHub: an App's installation on the server, or a token in the Action."""

from typing import Protocol


class Credentials(Protocol):
    # The id is part of cache keys, so that what one identity has read is never shown to another.
    id: int
    lack_message: str  # a sentence, with `{}` for the missing permissions

    async def lacks(self, needed: dict[str, str]) -> list[str]:
        """The permissions in `needed` that are known to be missing, each as `name: level`."""

    async def app_name(self) -> str:
        """The login under which Usher comments, without `[bot]`. It is empty if people cannot address that login."""

    def starts_workflows(self) -> bool:
        """Whether Usher's writes can start a workflow. Writes made with a workflow's own token cannot."""
