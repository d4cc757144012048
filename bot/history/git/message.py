"""What a commit message says about its review, in the formats of the common forges and merge tools."""

import re

import msgspec

from bot.history.identity import Contact
from bot.history.trailers import REVIEW_TRAILERS, parse_contacts, trailers
from bot.text.references import numbers_in

_LONGEST_TITLE = 500
_MOST_TRAILERS = 1000
_N = r"(?P<number>[0-9]{1,9})\b"
# Where a pattern has no title, the body's first line is the title.
_MERGE_SUBJECTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"Merge pull request #{_N}(?: from (?P<fork>[\w-]+)/)?",  # GitHub
        rf"(?:Auto|Rollup) merge of #{_N}(?: [-:] (?P<fork>[\w-]+)[:/])?",  # bors
        rf"Merge (?:PR )?(?:[\w.-]+/[\w.-]+)?#{_N}(?:: (?P<title>.+))?",  # bors-ng, Bitcoin Core
        rf"Merge pull request '(?P<title>.+)' \(#{_N}\)",  # Gitea
        rf"(?:Merged PR |Pull request #){_N}: (?P<title>.+)",  # Azure DevOps, Bitbucket Server
        rf"Merged in \S+ \(pull request #{_N}\)",  # Bitbucket Cloud
    )
]
_ANY_MERGE_SUBJECT = re.compile("merge|auto merge|rollup merge|pull request", re.IGNORECASE)
_GITLAB_MERGE = re.compile(rf"^See merge request \S*!{_N}", re.MULTILINE)
_SQUASH_SUFFIX = re.compile(rf"\((?:#|GH-){_N}\)\.?$")
_CLOSES = re.compile(rf"(?:^|[Tt]his )[Cc]loses:? (?:#|gh-|GH-|https://\S+/pull/){_N}", re.MULTILINE)
_NUMBER_TRAILERS = frozenset({"pr-url", "pull-request", "pull-request-resolved", "reviewed-on", "part-of"})
_LINKED_NUMBER = re.compile(rf"[/#]{_N}/?>?$")
_R_EQUALS = re.compile(r"[\s,(]r=([\w@.,-]+)")
_BORS_NG_ENTRY = re.compile(r"^([0-9]{1,9}): (.*) r=(\S+) a=(\S+)$", re.MULTILINE)
_BITCOIN_ACK = re.compile(r"^  ([\w-]+):$", re.MULTILINE)
_APACHE_CREDIT = re.compile(r"[;,] [Rr]eviewed by ([^\n()]{1,200}?)(?: for [A-Z]+-\d|\)|$)", re.MULTILINE)
# FreeBSD's `Approved by: re (kib)` names a team, and perhaps the member who spoke for it.
_FREEBSD_TEAM = re.compile(r"(?:^|(?<=, ))(?:re|so|core|portmgr|secteam|maintainer)@?(?: \((\w+)\)|(?= \(|,|$))")


class Message(msgspec.Struct, gc=False):
    title: str
    number: int | None = None
    merges_pull: bool = False  # a merge tool wrote the number, so it is not just a reference
    fork: str | None = None  # the account that held the branch: the author's, or the project's own
    reviewers: tuple[Contact, ...] = ()
    signers: tuple[Contact, ...] = ()
    coauthors: tuple[Contact, ...] = ()
    cced: tuple[Contact, ...] = ()
    merger: Contact | None = None
    refers_to: tuple[int, ...] = ()
    batch: tuple["Message", ...] = ()  # bors-ng puts several pull requests in one merge


def read_message(text: str) -> Message:
    subject, _, body = text.strip().replace("\r\n", "\n").partition("\n")
    subject = subject[:_LONGEST_TITLE].rstrip()
    message = _read_subject(subject, body)
    if "r=" in subject:
        message.reviewers = parse_contacts(",".join(_R_EQUALS.findall(subject)))
        # Remove the reviewers from the title, or a backtest would see the answer there.
        message.title = _R_EQUALS.sub("", message.title)
    if subject.startswith("Rollup merge"):
        # Credit the merge to the bot, because whoever gathers a rollup has not reviewed what is in it.
        message.merger = Contact("bors")
    if ":" in body:
        _read_trailers(body, message)
    if message.number is None and "loses" in body and (closes := _CLOSES.findall(body)):
        message.number = int(closes[-1])
    if "\nACKs for " in body:
        message.reviewers += tuple(map(Contact, _BITCOIN_ACK.findall(body.rpartition("\nACKs for ")[2])))
    if "eviewed by " in text and (credit := _APACHE_CREDIT.search(text)):
        message.reviewers += parse_contacts(credit[1])
        message.title = message.title.replace(credit[0], "")
    described = f"{message.title}\n{body}"
    if "#" in described:
        reference_lines = "\n".join(line for line in described.split("\n") if "#" in line)
        message.refers_to = tuple(number for number in numbers_in(reference_lines) if number != message.number)
    if message.merges_pull and " a=" in body:
        message.batch = tuple(
            Message(title, int(number), True, author, parse_contacts(reviewers))
            for number, title, reviewers, author in _BORS_NG_ENTRY.findall(body)
        )
    return message


def _read_subject(subject: str, body: str) -> Message:
    if _ANY_MERGE_SUBJECT.match(subject):
        matches = (pattern.match(subject) for pattern in _MERGE_SUBJECTS)
        if merge := next(filter(None, matches), None) or _GITLAB_MERGE.search(body):
            parts = merge.groupdict()
            title = parts.get("title") or body.strip().partition("\n")[0][:_LONGEST_TITLE]
            return Message(title, int(merge["number"]), True, parts.get("fork"))
    if squash := _SQUASH_SUFFIX.search(subject):
        return Message(subject[: squash.start()].rstrip(), int(squash["number"]))
    return Message(subject)


def _read_trailers(body: str, message: Message) -> None:
    listed: tuple[Contact, ...] = ()
    phabricator = False
    numbered_by_subject = message.merges_pull
    for key, value in trailers(body, _MOST_TRAILERS):
        if key == "approved-by":
            message.reviewers += parse_contacts(_FREEBSD_TEAM.sub(_team_member, value))
        elif key in REVIEW_TRAILERS:
            message.reviewers += parse_contacts(value)
        elif key == "signed-off-by":
            message.signers += parse_contacts(value)
        elif key in ("reviewers", "reviewer"):
            listed += parse_contacts(value)
        elif key in ("co-authored-by", "co-developed-by", "lead-authored-by"):
            message.coauthors += parse_contacts(value)
        elif key == "cc":
            message.cced += tuple(contact for contact in parse_contacts(value) if contact.name)
        elif key in ("pulled-by", "merged-by"):
            message.merger = next(iter(parse_contacts(value)), None)
        elif key == "differential-revision":
            phabricator = True
        elif key in _NUMBER_TRAILERS and not numbered_by_subject and (link := _LINKED_NUMBER.search(value)):
            message.number, message.merges_pull = int(link["number"]), True
    # Phabricator lists everyone who was asked under `Reviewers:`; Kafka lists those who answered.
    if phabricator:
        message.cced += listed
    else:
        message.reviewers += listed


def _team_member(approval: re.Match[str]) -> str:
    return "" if approval[1] in (None, "blanket", "implicit", "timeout") else approval[1]
