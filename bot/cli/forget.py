"""`usher forget`: erase a person from the stored history."""

from typing import Annotated

import typer

from bot.errors import BadInput
from bot.local.database import migrated_database
from bot.store import erasing


def run(login: Annotated[str, typer.Argument(help="A GitHub login, or a name from git or mail.")]) -> None:
    """Later imports leave them out too, in every repository of this database. Their opt-out is kept."""
    login = login.strip().removeprefix("@")
    if not login:
        raise BadInput("LOGIN: it is empty")
    with migrated_database(create=False) as database:
        print(f"Erased {login} from {database.transact(erasing.forget, login)} changes.")
