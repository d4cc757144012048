"""From a patch list's posts to changes: who reviewed each patch, and when that was known."""

from collections import Counter, defaultdict
from collections.abc import Iterator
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


def _change(history: PatchHistory, replies: list[ListMessage], people: Identities) -> Change | None:
    own = set(people.names(who for post in history.revisions for who in (post.author, post.sender)))
    reviews: list[tuple[str, datetime]] = []
    commenters: list[Contact] = []
    approvers = list(history.revisions[-1].signers)
    merged_by = None
    files = history.files
    renames = dict(rename for post in history.revisions for rename in post.renames)
    for reply in replies:
        sender = people.name(reply.sender)
        if sender is None:
            continue
        credited = list(reply.signers)
        if sender in own:
            if reply.has_diff and reply.subject.part != 0:  # a new revision, sent as a reply
                files += reply.files
                renames.update(reply.renames)
        elif reply.verdict is not Verdict.COMMENT:
            credited.append(reply.sender)
        elif not credited:
            commenters.append(reply.sender)
        if reply.at >= history.revisions[-1].at:
            approvers += reply.signers if reply.signers or reply.verdict is not Verdict.APPROVAL else [reply.sender]
        if reply.verdict is Verdict.APPLIED:
            merged_by = sender
        reviews += [(name, reply.at) for name in people.names(credited) if name not in own]
    reviewed = dict(reviews)
    # A trailer in a later revision repeats an earlier review, so it counts only if that review was not seen.
    for post in history.revisions:
        for name in people.names(post.signers, besides=history.author):
            reviewed.setdefault(name, post.at)
    if not reviewed:
        return None
    first = history.revisions[0]
    digest = sha256(f"{first.id} {first.subject.key}".encode()).hexdigest()
    change = Change(
        number=FIRST_PATCH_NUMBER + int(digest[:13], 16),
        title=history.revisions[-1].subject.title,
        author=history.author,
        created_at=history.opened,
        merged_at=max(first.at, history.opened, *reviewed.values()),
        files=list(dict.fromkeys(files)),
        reviewers=list(reviewed),
        reviewed_at=first_times([*reviews, *reviewed.items()]),
        approvers=[name for name in people.names(approvers) if name in reviewed],
        merged_by=merged_by if merged_by in reviewed or merged_by == history.author else None,
        commenters=[name for name in people.names(commenters) if name not in reviewed],
        renames=renames,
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
