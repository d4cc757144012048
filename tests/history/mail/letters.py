"""Builders of made-up mail."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from bot.history.mail.digest import Digest
from bot.history.mail.message import parse_mail
from bot.history.mail.pulls import merged_pulls
from bot.history.mail.reviews import reviewed_patches
from tests.history.clones import git

ANN, BOB, CYD = "Ann Lee <ann@a.example>", "Bob Ray <bob@b.example>", "Cyd Oak <cyd@c.example>"
START = datetime(2024, 3, 1, tzinfo=UTC)
FOOTER = "\n-- \nThis is an automated message from the Apache Git Service.\ncc @footer\n"


def at(hour):
    return START + timedelta(hours=hour)


def letter(id, subject, body="", sender=ANN, hour=0, parent=None, **headers):
    fields = {"From": sender, "Subject": subject, "Date": format_datetime(at(hour)), "Message-ID": f"<{id}@x>"}
    if parent:
        fields["In-Reply-To"] = f"<{parent}@x>"
    fields |= {name.replace("_", "-"): value for name, value in headers.items()}
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value is not None) + f"\n{body}\n"


def diff(*paths):
    return "".join(f"diff --git a/{p} b/{p}\n--- a/{p}\n+++ b/{p}\n@@ -1 +1 @@\n-old\n+new\n" for p in paths)


def patch(id, subject="[PATCH] pump: seal the valve", files=("pump/valve.c",), message="It leaked.", **more):
    return letter(id, subject, f"{message}\n---\n{diff(*files)}", **more)


def reply(parent, body=None, sender=BOB, hour=1, id=None, subject="Re: [PATCH] whatever", **more):
    body = f"Reviewed-by: {sender}" if body is None else body
    return letter(id or f"re-{parent}-{sender[:3]}-{hour}", subject, body, sender, hour, parent, **more)


def notice(action, text="", hour=0, number=7, repository="apache/pump", kind="pull", subject="Re: [PR] Seal [pump]"):
    body = f"{action.format(f'#{number}')}\nURL: https://github.com/{repository}/{kind}/{number}\n\n{text}\n{FOOTER}"
    id = f"{repository}-{number}-{hour}-{action.split()[0]}"
    return letter(id, subject, body, "GitBox <git@apache.org>", hour)


def mbox(*letters):
    return "".join(f"From list@x Fri Mar  1 00:00:00 2024\n{each}\n" for each in letters)


def mail(text):
    return parse_mail(text.encode())


def digest_of(*letters):
    digest = Digest()
    for each in letters:
        digest.add(mail(each) if isinstance(each, str) else each)
    return digest


def learned(*letters, mailmap=""):
    digest = digest_of(*letters)
    pulls = [change for notices in digest.notices.values() for change in merged_pulls(notices, {}, Counter())]
    return pulls + reviewed_patches(digest.posts, mailmap, Counter())


def commit(folder, message, files):
    """A file whose text is None is removed."""
    if not (folder / ".git").exists():
        folder.mkdir(parents=True, exist_ok=True)
        git(folder, "init", "-b", "main")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink() if text is None else (folder / name).write_text(text)
    git(folder, "add", "-A")
    git(folder, "-c", "user.name=Ann Lee", "-c", "user.email=ann@a.example", "commit", "--no-gpg-sign", "-m", message)
