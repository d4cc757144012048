"""Making the offline GitHub look as the real one did when a recorded delivery was sent."""

from datetime import datetime

from bot.github.nodes import Account
from bot.github.payloads import (
    CheckPart,
    CommentPart,
    InstallationPart,
    Part,
    Payload,
    RepositoryPart,
    ReviewPart,
    ThreadPart,
)
from bot.offline.github.api import OfflineGitHub
from bot.offline.github.model import (
    Check,
    Comment,
    Commit,
    Installation,
    Pull,
    PullEvent,
    Repository,
    Review,
    Run,
    User,
)
from bot.offline.replay.payloads import Seen, SeenRepository, SeenThread, aware
from bot.offline.replay.recordings import Entry, RecordedReview

# Up to this many commits are taken for the author's own. Past it their authors are unknown, which holds back pings.
_OWN_COMMITS = 50
_TIMELINE = {"ready_for_review": "ReadyForReviewEvent", "reopened": "ReopenedEvent"}


class Stage:
    def __init__(self, github: OfflineGitHub) -> None:
        self._github = github
        self._taken_ids: set[int] = set()
        self._comments: dict[tuple[int, Pull, User | None, str], Comment] = {}
        self._described: set[Pull] = set()  # by a pull request's own payload, which a comment's does not overrule
        self._runs: dict[int, Run] = {}  # by the id of their check suite
        self.lacked: dict[str, None] = {}

    def user(self, account: Account | None) -> User | None:
        """People go by login here, since whoever edits a payload by hand seldom changes the ids too."""
        if not account or not account.login:
            return None
        if (
            account.login.lower() not in self._github.users
            and 0 < account.id < 2**63
            and account.id not in self._taken_ids
        ):
            self._taken_ids.add(account.id)
            return self._github.user(account.login, id=account.id, type=account.type)
        return self._github.user(account.login, type=account.type)

    def set(self, entry: Entry, seen: Seen) -> tuple[Payload, Pull | None]:
        """Also returns the payload as the server would store it, with whatever the recording left out filled in."""
        installation = self._installation(seen)
        repository = self._repository(seen.repository, installation) if seen.repository else None
        present = [self._repository(each, installation) for each in seen.repositories or seen.repositories_added or ()]
        removed = [self._repository(each, None) for each in seen.repositories_removed or ()]
        speaker = seen.comment.user if seen.comment and seen.action == "created" else seen.sender
        payload = Payload(
            action=seen.action,
            installation=InstallationPart(id=installation.id, account=_account(installation.account)),
            sender=_account(self.user(speaker)),
            check_run=CheckPart(head_sha=seen.check_run.head_sha) if seen.check_run else None,
            sha=seen.sha,
            state=seen.state,
            repositories=[_part(each) for each in present],
            repositories_removed=[_part(each) for each in removed],
        )
        if not repository:
            return payload, None
        payload.repository = _part(repository)
        self._facts(repository, entry, seen)
        if not seen.thread:
            return payload, None
        pull = self._pull(repository, entry, seen, seen.thread)
        as_pull = None if pull.is_issue else Part()
        payload.issue = ThreadPart(
            number=pull.number,
            updated_at=self._github.clock.now(),
            pull_request=as_pull,
            title=pull.title,
            body=pull.body,
        )
        payload.comment = self._comment(pull, seen) if entry.event == "issue_comment" else None
        if review := seen.review:
            written_at, writer = (
                aware(review.submitted_at or self._github.clock.now()),
                _account(self.user(review.user)),
            )
            payload.review = ReviewPart(review.id, writer, review.body, written_at)
        return payload, pull

    def _installation(self, seen: Seen) -> Installation:
        github, given = self._github, seen.installation
        known = github.names.get(seen.repository.full_name.lower()) if seen.repository else None
        if not given and known and known.installation:
            return known.installation
        account = self._owner(seen.repository) if seen.repository else given.account if given else None
        installation = github.install(self.user(account) or github.bot, given.id if given else None)
        installation.suspended = seen.action == "suspend"
        return installation

    def _owner(self, seen: SeenRepository) -> Account:
        return Account(id=seen.owner.id if seen.owner else 0, login=seen.full_name.partition("/")[0])

    def _repository(self, seen: SeenRepository, installation: Installation | None) -> Repository:
        github = self._github
        self.user(self._owner(seen))
        repository = github.repositories.get(seen.id) if seen.id else github.names.get(seen.full_name.lower())
        repository = repository or github.add_repository(seen.full_name, installation=None, id=seen.id)
        github.rename(repository, seen.full_name)
        repository.installation, repository.private = installation, seen.private
        repository.default_branch = seen.default_branch
        return repository

    def _pull(self, repository: Repository, entry: Entry, seen: Seen, thread: SeenThread) -> Pull:
        github, now = self._github, self._github.clock.now()
        author = self.user(thread.user)
        if not (pull := repository.pulls.get(thread.number)):
            created_at, is_issue = (
                aware(thread.created_at or now),
                not seen.pull_request and thread.pull_request is None,
            )
            pull = github.open_pull(
                repository,
                author.login if author else None,
                number=thread.number,
                created_at=created_at,
                is_issue=is_issue,
                base=repository.default_branch,
            )
            pull.updated_at = min(created_at, seen.moment or now)
        if (seen.moment or now) >= pull.updated_at:  # a late delivery does not turn GitHub back
            pull.updated_at = seen.moment or now
            self._describe(pull, seen, thread)
        pull.is_issue &= not seen.pull_request
        pull.head = entry.head or pull.head
        pull.files = pull.files if entry.files is None else entry.files
        if entry.reviews is not None:
            pull.reviews = [self._review(pull, review) for review in entry.reviews]
        elif seen.review and seen.action == "dismissed":
            for review in pull.reviews:
                review.state = "DISMISSED" if review.author == self.user(seen.review.user) else review.state
        elif seen.review and seen.action == "submitted":
            pull.add_review(self._review(pull, seen.review))
        if seen.action == "review_request_removed" and (reviewer := self.user(seen.requested_reviewer)):
            pull.withdraw(reviewer, now)
        if seen.action in _TIMELINE:
            pull.timeline.append(PullEvent(_TIMELINE[seen.action], now, actor=self.user(seen.sender)))
        return pull

    def _describe(self, pull: Pull, seen: Seen, thread: SeenThread) -> None:
        now = self._github.clock.now()
        if pull in self._described and not seen.pull_request:
            pull.closed |= thread.state.lower() == "closed"
            return
        words = {"title": thread.title, "body": thread.body or ""}
        if seen.action == "edited" and not seen.comment:
            pull.title, pull.body = words.values()
        vars(pull).update(words, association=thread.author_association)  # any other difference is not an edit
        pull.labels, pull.locked = [label.name for label in thread.labels], thread.locked
        pull.closed = thread.state.lower() == "closed" or bool(pull.merged_at)
        pull.draft = pull.draft if thread.draft is None else thread.draft
        if not seen.pull_request:
            return
        base = (thread.base and thread.base.ref) or pull.base
        if pull not in self._described:
            vars(pull)["base"] = base  # seen for the first time, which is not a change
        self._described.add(pull)
        pull.head, pull.base = (thread.head and thread.head.sha) or pull.head, base
        if thread.head and thread.head.repo and thread.head.repo.id == pull.repository.id:
            pull.branch = thread.head.ref
        pull.conflicts, pull.stacked = thread.mergeable is False, bool(thread.stack)
        if thread.commits:
            is_known = thread.commits <= _OWN_COMMITS
            pull.commits = [Commit(pull.author if is_known else None)] * min(thread.commits, 250)
            self.lacked |= {} if is_known else {"who wrote the many commits, so they count as other people's": None}
        if thread.merged or thread.merged_at:
            pull.merge(self.user(thread.merged_by), aware(thread.merged_at or now))
        named = [*thread.requested_reviewers, seen.requested_reviewer if seen.action == "review_requested" else None]
        owner = pull.repository.owner.login
        named += [Account(login=f"{owner}/{team.slug}", type="Team") for team in thread.requested_teams]
        for reviewer in filter(None, map(self.user, named)):
            pull.request(reviewer, now, self.user(seen.sender))
            if reviewer.type == "User":  # or GitHub would have refused the request
                pull.repository.collaborators.setdefault(reviewer, "read")

    def _review(self, pull: Pull, review: RecordedReview) -> Review:
        at = aware(review.submitted_at or self._github.clock.now())
        return Review(self.user(review.user), review.state.upper(), review.commit_id or pull.head, at)

    def _comment(self, pull: Pull, seen: Seen) -> CommentPart | None:
        github, said = self._github, seen.comment
        if not said:
            return None
        author, body = self.user(said.user), said.body or ""
        on, comment = github.comments.get(said.id, (None, None))
        if seen.action == "created" or on is not pull or not comment:  # a copied payload may repeat another's id
            if (key := (said.id, pull, author, body)) not in self._comments:
                self._comments[key] = github.add_comment(pull, author, body, None if comment else said.id)
            comment = self._comments[key]
        comment.body = body
        if seen.action == "deleted" and comment.id in github.comments:
            github.delete_comment(comment.id)
        written_at: datetime = aware(said.created_at or comment.at)
        return CommentPart(id=comment.id, user=_account(author), body=body, created_at=written_at)

    def _facts(self, repository: Repository, entry: Entry, seen: Seen) -> None:
        if seen.sha and seen.context and seen.state:
            status = Check(seen.context, seen.state.upper(), seen.target_url, is_status=True)
            self._github.add_check(repository, seen.sha, status)
        if run := seen.check_run:
            suite = self._runs.get(run.check_suite.id) if run.check_suite else None
            check = Check(run.name, (run.conclusion or "pending").upper(), run.details_url, run=suite, id=run.id)
            self._github.add_check(repository, run.head_sha, check)
        if workflow := seen.workflow_run:
            latest = Run(workflow.id, workflow.workflow_id, workflow.conclusion, workflow.event)
            latest.created_at, latest.attempt = workflow.created_at and aware(workflow.created_at), workflow.run_attempt
            others = [each for each in repository.runs.get(workflow.head_sha, ()) if each.id != workflow.id]
            repository.runs[workflow.head_sha] = [*others, latest]
            if workflow.check_suite_id:
                self._runs[workflow.check_suite_id] = latest
        if entry.organisation_config is not None:
            name, files = f"{repository.owner.login}/.github", {".github/usher.yml": entry.organisation_config}
            self._github.add_repository(name, installation=repository.installation, files=files)


def _account(user: User | None) -> Account | None:
    return Account(id=user.id, login=user.login, type=user.type) if user else None


def _part(repository: Repository) -> RepositoryPart:
    owner = _account(repository.owner)
    return RepositoryPart(id=repository.id, full_name=repository.full_name, private=repository.private, owner=owner)
