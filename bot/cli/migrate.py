"""`usher migrate`: update the database's tables."""

from bot.local.database import migrated_database


def run() -> None:
    """The server does this too when it starts. It is safe to run twice, and beside a running server."""
    with migrated_database():
        print("The database is up to date.")
