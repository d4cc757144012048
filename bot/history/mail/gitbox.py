"""Apache's GitBox notifications, old and new. They are recognised by their body, as a project can set any subject."""

import re
from datetime import datetime
from textwrap import dedent
from typing import Literal

import msgspec

from bot.history.mail.diff import parse_diff
from bot.history.mail.message import Mail
from bot.history.mail.replies import approves, says_applied, unquoted_text
from bot.text.mentions import asked_in
from bot.text.references import numbers_in

Action = Literal["opened", "merged", "closed", "reviewed", "commented", "other"]

_USER = r"(?P<user>[\w.-]+(?:\[bot\])?)"
_URL = r"https://github\.com/(?P<repository>[\w.-]+/[\w.-]+)/(?P<kind>pull|issues)/(?P<number>\d{1,9})\b(?P<anchor>\S*)"
_GITBOX = re.compile(
    rf"\s*{_USER} (?P<verb>[a-zA-Z ]{{5,50}}),? #\d+:(?P<title>.*(?:\n(?!URL: ).+){{0,2}})\n\s*URL: {_URL}"
)
_MIRROR = re.compile(rf"\s*Git[Hh]ub user {_USER} (?P<verb>[a-z ]{{5,50}}):\s+{_URL}")
_RELAY_SUBJECT = re.compile(rf"\[GitHub\] \[[\w.-]+\] {_USER} (?P<verb>[a-z ]{{5,50}}) #\d+:")
_RELAY_FOOTER = re.compile(rf"\[ Full content available at: {_URL}")
_FOOTER = re.compile(
    r"This is an automated message from the Apache Git Service|You can merge this pull request into a Git repository"
    r"|If your project is set up for it|\n---\n|\[ Full content available at"
)
_INLINE_PATH = re.compile(r"^ ?#{10}\n ?(?:File path: (.+)|(.+):)\n ?#{10}$|^ *--- Diff: (.+) ---$", re.MULTILINE)
_INLINE_COMMENT = re.compile(r"(?:Review [Cc]omment:|--- End diff --)((?:\n(?! ?#{10}).*)*)")
_ACTIONS: dict[str, Action] = {"opened": "opened", "merged": "merged", "closed": "closed", "commented": "commented"}


class Notice(msgspec.Struct, kw_only=True, gc=False):
    repository: str  # owner/name
    number: int
    at: datetime
    user: str
    action: Action  # "reviewed" is an inline comment or an approval in words; "other" is about issues, edits and so on
    title: str = ""
    files: tuple[str, ...] = ()
    asked: tuple[str, ...] = ()
    refers_to: tuple[int, ...] = ()
    approves: bool = False
    says_merged: bool = False
    reports_merge_as_close: bool = False  # true of the older mailers


def parse_notice(mail: Mail, at: datetime) -> Notice | None:
    """The GitBox notification in a mail, or None if it is not one."""
    text, subject = mail.text or "", mail.header("subject")
    if action := _GITBOX.match(text) or _MIRROR.match(text):
        fields, rest = action.groupdict(), text[action.end() :]
    elif (action := _RELAY_SUBJECT.match(subject)) and (footer := _RELAY_FOOTER.search(text)):
        fields, rest = action.groupdict() | footer.groupdict(), text
    else:
        return None
    notice = Notice(
        repository=fields["repository"],
        number=int(fields["number"]),
        at=at,
        user=fields["user"],
        action=_ACTIONS.get(fields["verb"].partition(" ")[0], "other") if fields["kind"] == "pull" else "other",
        title=" ".join(fields.get("title", "").split()) or _title_in(subject, fields["repository"]),
        reports_merge_as_close=action.re is not _GITBOX or subject.startswith(f"[GitHub] {fields['user']} "),
    )
    if notice.action == "closed":
        notice.files = tuple(parse_diff(rest).files)
    elif notice.action in ("opened", "commented"):
        _read_body(
            notice, _FOOTER.split(rest, maxsplit=1)[0], is_inline=" on a " in fields["verb"] or "code" in fields["verb"]
        )
    if action.re is _MIRROR and notice.action == "opened" and notice.title.endswith("..."):
        # The subject cuts a long title short, so take the title from the body.
        notice.title = rest.strip().partition("\n")[0]
    return notice


def _read_body(notice: Notice, body: str, is_inline: bool) -> None:
    if is_inline:
        notice.action = "reviewed"
        notice.files = tuple("".join(path).strip() for path in _INLINE_PATH.findall(body))
        body = "\n".join(_INLINE_COMMENT.findall(body))
    # Remove the mailer's indentation, or Markdown would take the whole text for a code block.
    words = dedent(body.rstrip("- \n"))
    notice.asked = tuple(person for person in asked_in(words, is_description=True) if "/" not in person)
    if notice.action == "opened":
        notice.refers_to = tuple(numbers_in(f"{notice.title} {words}", notice.repository))
    elif notice.action == "commented":
        words = unquoted_text(words)
        notice.says_merged = says_applied(words)
        notice.approves = approves(words)
        notice.action = "reviewed" if notice.approves else "commented"


def _title_in(subject: str, repository: str) -> str:
    if subject.startswith("[GitHub]") and (numbered := re.search(r" #\d+: ", subject)):
        return subject[numbered.end() :]
    name = repository.partition("/")[2]
    return subject.removeprefix("Re: ").removeprefix("[PR] ").removesuffix(f" [{name}]").removesuffix(f" ({name})")
