"""`usher forget`: erase a person from the stored history."""

from typing import Annotated

import typer

from bot.errors import BadInput
from bot.local.database import migrated_database
from bot.store import erasing
from bot.terminal import count_of


def run(login: Annotated[str, typer.Argument(help="A GitHub login, or a name from git or mail.")]) -> None:
    """Later imports leave them out too, in every repository of this database. Their opt-out is kept."""
    login = login.strip().removeprefix("@")
    if not login:
        raise BadInput("LOGIN: it is empty")
    with migrated_database(create=False) as database:
        erased = database.transact(erasing.forget, login)
    if erased:
        print(f"Erased {login} from {count_of(erased, 'change')}.")
    else:
        print(f"No stored change names {login}, so check the spelling. Later imports will leave that name out.")
