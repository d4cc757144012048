"""`usher cc`: addresses for `git send-email --cc-cmd` and `--to-cmd`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import CheckoutOption, GitOption, HistoryOption, RepoOption, schema_loader
from bot.history.mail.patch import read_patch
from bot.local.choosing import ranking_time
from bot.local.learning import learn_from
from bot.local.recipients import Recipients
from bot.local.sources import HistorySource
from bot.ranking.proposal import Proposal
from bot.text.references import numbers_in


def run(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="PATCH", help="A patch or a cover letter from git format-patch.")],
    history: HistoryOption = None,
    git: GitOption = None,
    repo: RepoOption = None,
    checkout: CheckoutOption = None,
) -> None:
    """One address a line, or none. `usher suggest --patch` gives the reasons, and says what is not known."""
    patch = read_patch(path)
    learned = learn_from(source := HistorySource(history, git, repo))
    proposal = Proposal(
        at=ranking_time(learned.experience),
        files=patch.files,
        title=patch.full_title,
        author=learned.person(patch.author),
        refers_to=numbers_in(patch.title),
    )
    recipients = Recipients(learned, source.clone, checkout, schema_loader(context))
    choice = recipients.choose(proposal, patch.author, patch.text, needs_address=True)
    for person in dict.fromkeys([*(each.person for each in choice.reviewers), *choice.told]):
        # Git reads this output as UTF-8 whatever the locale. Print only addresses: git takes any text for a recipient.
        sys.stdout.buffer.write(f"{recipients.mailbox(person)}\n".encode())
