"""From a patch list's posts to changes: who reviewed each patch, and when that was known."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256

from bot.history.change import Change, first_times
from bot.history.identity import Contact, Identities
from bot.history.mail.posts import ListMessage, Verdict
from bot.history.mail.revisions import PatchHistories, PatchHistory
from bot.history.mail.series import Threads

# A mailed patch is numbered with this plus 52 bits of a hash. The sum is above pull request numbers and the numbers
# made up for commits, and is still exact in a JSON double.
FIRST_PATCH_NUMBER = 2**52
_SHORT_SERIES = 5


def reviewed_patches(posts: list[ListMessage], mailmap: str, skipped: Counter[str]) -> list[Change]:
    """A change for each reviewed patch. Mail and patches that are left out are counted in `skipped`."""
    people = Identities(_all_contacts(posts), mailmap)
    threads = Threads(posts)
    histories = PatchHistories(threads, people)
    replies: dict[PatchHistory, list[ListMessage]] = defaultdict(list)
    for reply in threads.replies:
        addressed = histories.addressed_by(reply)
        if reply.verdict is Verdict.REVIEW and len(addressed) > _SHORT_SERIES:
            # One remark on a long series is not a review of each of its patches.
            reply.verdict = Verdict.COMMENT
        for history in addressed:
            replies[history].append(reply)
        if not addressed:
            is_orphan = reply.subject.says_patch and not reply.subject.needs_no_review
            skipped["replies to patches that are not in the archive" if is_orphan else "mails about other things"] += 1
    exempt = (series for series in threads.series if series.first.subject.needs_no_review)
    skipped["backports, pull requests and patches already committed"] += sum(len(each.patches) for each in exempt)
    changes = [change for each in histories.all if (change := _change(each, replies[each], people))]
    skipped["patches that nobody reviewed"] += len(histories.all) - len(changes)
    return changes


@dataclass(slots=True)
class _Discussion:
    """What the replies to one patch add to it."""

    reviews: list[tuple[str, datetime]] = field(default_factory=list)
    commenters: list[Contact] = field(default_factory=list)
    approvers: list[Contact] = field(default_factory=list)  # of the last revision
    merged_by: str | None = None
    files: list[str] = field(default_factory=list)  # of revisions that were sent as replies
    renames: dict[str, str] = field(default_factory=dict)


def _read_replies(history: PatchHistory, replies: list[ListMessage], people: Identities) -> _Discussion:
    submitters = set(people.names(who for post in history.revisions for who in (post.author, post.sender)))
    discussion = _Discussion()
    for reply in replies:
        sender = people.name(reply.sender)
        if sender is None:
            continue
        credited = list(reply.signers)
        if sender in submitters:
            if reply.has_diff and reply.subject.part != 0:  # a new revision, sent as a reply
                discussion.files += reply.files
                discussion.renames.update(reply.renames)
        elif reply.verdict is not Verdict.COMMENT:
            credited.append(reply.sender)
        elif not credited:
            discussion.commenters.append(reply.sender)
        if reply.at >= history.revisions[-1].at:
            discussion.approvers += _approvers_in(reply)
        if reply.verdict is Verdict.APPLIED:
            discussion.merged_by = sender
        discussion.reviews += [(name, reply.at) for name in people.names(credited) if name not in submitters]
    return discussion


def _approvers_in(reply: ListMessage) -> tuple[Contact, ...]:
    """The people in a reply's review trailers. With no such trailer, the sender, if the reply approves in words."""
    if reply.signers:
        return reply.signers
    return (reply.sender,) if reply.verdict is Verdict.APPROVAL else ()


def _change(history: PatchHistory, replies: list[ListMessage], people: Identities) -> Change | None:
    discussion = _read_replies(history, replies, people)
    reviewed = dict(discussion.reviews)
    # A trailer in a later revision repeats an earlier review, so it counts only if that review was not seen.
    for post in history.revisions:
        for name in people.names(post.signers, besides=history.author):
            reviewed.setdefault(name, post.at)
    if not reviewed:
        return None
    first = history.revisions[0]
    digest = sha256(f"{first.id} {first.subject.key}".encode()).hexdigest()
    approvers = [*history.revisions[-1].signers, *discussion.approvers]
    merged_by = discussion.merged_by
    renames = dict(rename for post in history.revisions for rename in post.renames)
    change = Change(
        number=FIRST_PATCH_NUMBER + int(digest[:13], 16),
        title=history.revisions[-1].subject.title,
        author=history.author,
        created_at=history.opened,
        merged_at=max(first.at, history.opened, *reviewed.values()),
        files=list(dict.fromkeys(history.files + discussion.files)),
        reviewers=list(reviewed),
        reviewed_at=first_times([*discussion.reviews, *reviewed.items()]),
        approvers=[name for name in people.names(approvers) if name in reviewed],
        merged_by=merged_by if merged_by in reviewed or merged_by == history.author else None,
        commenters=[name for name in people.names(discussion.commenters) if name not in reviewed],
        renames=renames | discussion.renames,
    )
    people.annotate(change)
    # Account ids are dropped, because anyone can write a GitHub noreply address in a mail.
    change.ids = {}
    return change


def _all_contacts(posts: list[ListMessage]) -> Iterator[Contact]:
    """Every contact in the posts. Senders come last, so that their own address wins over someone's typo."""
    in_order = sorted(posts, key=lambda post: (post.at, post.id))
    for post in in_order:
        yield from (*post.signers, post.author)
    yield from (post.sender for post in in_order)
