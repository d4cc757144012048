import pytest

from bot.store.database import open_database
from tests.postgres import database_url, postgres, postgres_url  # noqa: F401


@pytest.fixture
async def database(database_url):  # noqa: F811
    """Every test that takes it runs on SQLite and on PostgreSQL."""
    opened = open_database(database_url)
    yield opened
    await opened.close()
