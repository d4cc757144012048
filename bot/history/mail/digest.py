"""What an import keeps as mail streams by: GitBox's notices by repository, a patch list's posts, and counts."""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from bot.history.identity import Contact
from bot.history.mail.gitbox import Notice, parse_notice
from bot.history.mail.message import Mail
from bot.history.mail.posts import ListMessage, parse_post
from bot.history.mail.pulls import repository_key


class Digest:
    def __init__(self, canonical: Callable[[Contact], Contact] = lambda contact: contact) -> None:
        self.read = 0
        self.skipped: Counter[str] = Counter()
        self.notices: dict[str, list[Notice]] = defaultdict(list)
        self.posts: list[ListMessage] = []
        self._canonical = canonical
        self._seen: set[int] = set()
        self._last_time: datetime | None = None
        self._plausible = datetime(1971, 1, 1, tzinfo=UTC), datetime.now(UTC) + timedelta(days=1)

    def add(self, mail: Mail | None) -> None:
        self.read += 1
        # Mail with a missing or implausible date takes the time of the mail before it. One date in the future would
        # make everyone seem inactive.
        if mail and mail.at and self._plausible[0] < mail.at < self._plausible[1]:
            self._last_time = mail.at
        if mail is None or self._last_time is None:
            self.skipped["mails with no usable date" if mail else "unreadable mails"] += 1
        elif (fingerprint := hash((mail.id, mail.at))) in self._seen:
            # The date is part of the fingerprint, because some senders reuse a Message-ID.
            self.skipped["duplicates"] += 1
        else:
            self._seen.add(fingerprint)
            self._keep(mail, self._last_time)

    def _keep(self, mail: Mail, at: datetime) -> None:
        if notice := parse_notice(mail, at):
            if notice.action == "other":
                self.skipped["notices about issues and edited comments"] += 1
            else:
                self.notices[repository_key(notice.repository)].append(notice)
        elif mail.header("auto-submitted").lower().startswith("auto-replied"):
            self.skipped["automatic replies"] += 1
        else:
            post = parse_post(mail, at)
            post.sender, post.author = self._canonical(post.sender), self._canonical(post.author)
            post.signers = tuple(map(self._canonical, post.signers))
            self.posts.append(post)
