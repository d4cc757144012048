"""Setting the offline GitHub's state to what the real one had when a recorded delivery was sent."""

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
from bot.offline.replay.payloads import ParsedPayload, ParsedRepository, ParsedThread, with_timezone
from bot.offline.replay.recordings import Entry, RecordedReview

# Up to this many commits are assumed to be the author's. With more, authors are unknown, which suppresses pings.
_MAX_ASSUMED_OWN_COMMITS = 50
_TIMELINE = {
    "ready_for_review": "ReadyForReviewEvent",
    "converted_to_draft": "ConvertToDraftEvent",
    "reopened": "ReopenedEvent",
}


class StateBuilder:
    def __init__(self, github: OfflineGitHub) -> None:
        self._github = github
        self._taken_ids: set[int] = set()
        self._comments: dict[tuple[int, Pull, User | None, str], Comment] = {}
        # Once a payload has described a pull request in full, the summary in a comment's payload does not override it.
        self._had_pull_payload: set[Pull] = set()
        self._last_seen: dict[Pull, tuple[list[str], list[User]]] = {}  # labels and assignees
        self._delivered_at: dict[Pull, datetime] = {}
        self._runs: dict[int, Run] = {}  # by the id of their check suite
        self.missing_facts: dict[str, None] = {}

    def user(self, account: Account | None) -> User | None:
        """The account's user, matched by login, since hand-edited payloads seldom have the right ids."""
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

    def apply(self, entry: Entry, parsed: ParsedPayload) -> tuple[Payload, Pull | None]:
        """Applies a delivery. Returns the payload as the server would store it, with gaps filled, and its thread."""
        installation = self._installation(parsed)
        repository = self._repository(parsed.repository, installation) if parsed.repository else None
        present = [
            self._repository(each, installation) for each in parsed.repositories or parsed.repositories_added or ()
        ]
        removed = [self._repository(each, None) for each in parsed.repositories_removed or ()]
        speaker = parsed.comment.user if parsed.comment and parsed.action == "created" else parsed.sender
        payload = Payload(
            action=parsed.action,
            installation=InstallationPart(id=installation.id, account=_account(installation.account)),
            sender=_account(self.user(speaker)),
            check_run=CheckPart(run.head_sha, run.conclusion) if (run := parsed.check_run) else None,
            sha=parsed.sha,
            state=parsed.state,
            repositories=[_part(each) for each in present],
            repositories_removed=[_part(each) for each in removed],
        )
        if not repository:
            return payload, None
        payload.repository = _part(repository)
        self._add_checks_and_config(repository, entry, parsed)
        if not parsed.thread:
            return payload, None
        pull = self._pull(repository, entry, parsed, parsed.thread)
        as_pull = None if pull.is_issue else Part()
        payload.issue = ThreadPart(
            number=pull.number,
            updated_at=self._github.clock.now(),
            pull_request=as_pull,
            title=pull.title,
            body=pull.body,
        )
        payload.comment = self._comment(pull, parsed) if entry.event == "issue_comment" else None
        if entry.event == "pull_request_review_comment":
            payload.pull_request, payload.issue, payload.comment = (
                payload.issue,
                None,
                self._inline_comment(pull, parsed),
            )
        if review := parsed.review:
            written_at, writer = (
                with_timezone(review.submitted_at or self._github.clock.now()),
                _account(self.user(review.user)),
            )
            payload.review = ReviewPart(review.id, writer, review.body, written_at)
        return payload, pull

    def _installation(self, parsed: ParsedPayload) -> Installation:
        github, given = self._github, parsed.installation
        known = github.names.get(parsed.repository.full_name.lower()) if parsed.repository else None
        if not given and known and known.installation:
            return known.installation
        account = self._owner(parsed.repository) if parsed.repository else given.account if given else None
        installation = github.install(self.user(account) or github.bot, given.id if given else None)
        installation.suspended = parsed.action == "suspend"
        return installation

    def _owner(self, parsed: ParsedRepository) -> Account:
        return Account(id=parsed.owner.id if parsed.owner else 0, login=parsed.full_name.partition("/")[0])

    def _repository(self, parsed: ParsedRepository, installation: Installation | None) -> Repository:
        github = self._github
        self.user(self._owner(parsed))
        repository = github.repositories.get(parsed.id) if parsed.id else github.names.get(parsed.full_name.lower())
        repository = repository or github.add_repository(parsed.full_name, installation=None, id=parsed.id)
        github.rename(repository, parsed.full_name)
        repository.installation, repository.private = installation, parsed.private
        repository.default_branch = parsed.default_branch
        return repository

    def _pull(self, repository: Repository, entry: Entry, parsed: ParsedPayload, thread: ParsedThread) -> Pull:
        """Finds or opens the delivery's pull request or issue, and brings it up to date."""
        moment = parsed.moment or self._github.clock.now()
        author = self.user(thread.user)
        pull = repository.pulls.get(thread.number) or self._open_pull(repository, author, parsed, thread)
        # A late delivery must not restore older state.
        if moment >= self._delivered_at.get(pull, pull.updated_at):
            pull.updated_at = self._delivered_at[pull] = moment
            self._update_pull(pull, parsed, thread)
        pull.is_issue &= not parsed.pull_request
        pull.head = entry.head or pull.head
        pull.files = pull.files if entry.files is None else entry.files
        if entry.base_rule:
            repository.protected_branches[pull.base] = entry.base_rule
        self._update_reviews(pull, entry, parsed)
        self._apply_action(pull, parsed)
        return pull

    def _open_pull(
        self, repository: Repository, author: User | None, parsed: ParsedPayload, thread: ParsedThread
    ) -> Pull:
        now = self._github.clock.now()
        created_at = with_timezone(thread.created_at or now)
        pull = self._github.open_pull(
            repository,
            author.login if author else None,
            number=thread.number,
            created_at=created_at,
            is_issue=not parsed.pull_request and thread.pull_request is None,
            base=repository.default_branch,
        )
        pull.updated_at = self._delivered_at[pull] = min(created_at, parsed.moment or now)
        return pull

    def _update_reviews(self, pull: Pull, entry: Entry, parsed: ParsedPayload) -> None:
        if entry.reviews is not None:
            pull.reviews = [self._review(pull, review) for review in entry.reviews]
        elif parsed.review and parsed.action == "dismissed":
            pull.dismiss(self.user(parsed.review.user), self.user(parsed.sender))
        elif parsed.review and parsed.action == "submitted":
            pull.add_review(self._review(pull, parsed.review))

    def _apply_action(self, pull: Pull, parsed: ParsedPayload) -> None:
        """Records what the delivery's action did. This applies to a late delivery too."""
        now = self._github.clock.now()
        if parsed.action == "review_request_removed" and (reviewer := self.user(parsed.requested_reviewer)):
            pull.withdraw(reviewer, now)
        if parsed.review_thread:
            ids = {comment.id for comment in parsed.review_thread.comments}
            for review_thread in pull.threads:
                if review_thread.comments[0].id in ids:
                    review_thread.is_resolved = parsed.action == "resolved"
        if parsed.action == "closed":
            pull.closed_by = self.user(parsed.sender)
        if parsed.action in _TIMELINE:
            pull.timeline.append(PullEvent(_TIMELINE[parsed.action], now, actor=self.user(parsed.sender)))

    def _update_pull(self, pull: Pull, parsed: ParsedPayload, thread: ParsedThread) -> None:
        """Copies the state that the payload describes to the pull request or issue."""
        is_closed = thread.state.lower() == "closed"
        if pull in self._had_pull_payload and not parsed.pull_request:
            pull.closed |= is_closed
            return
        self._update_title_and_body(pull, parsed, thread)
        pull.association = thread.author_association
        pull.locked = thread.locked
        self._update_labels_and_assignees(pull, parsed, thread)
        pull.closed = is_closed or bool(pull.merged_at)
        pull.draft = pull.draft if thread.draft is None else thread.draft
        if not parsed.pull_request:
            return
        self._update_branches(pull, thread)
        # Most payloads do not say whether there are conflicts, so the last known state is kept until a push.
        if thread.mergeable is not None or parsed.action == "synchronize":
            pull.conflicts = thread.mergeable is False
        pull.stacked = bool(thread.stack)
        if thread.commits:
            self._set_commits(pull, thread.commits)
        if thread.merged or thread.merged_at:
            pull.merge(self.user(thread.merged_by), with_timezone(thread.merged_at or self._github.clock.now()))
        self._add_review_requests(pull, parsed, thread)

    def _update_title_and_body(self, pull: Pull, parsed: ParsedPayload, thread: ParsedThread) -> None:
        body = thread.body or ""
        if parsed.action == "edited" and not parsed.comment:
            pull.title = thread.title
            pull.body = body
        else:
            # Going through `vars` bypasses `Pull.__setattr__`, which would record a difference as an edit.
            vars(pull).update(title=thread.title, body=body)

    def _update_branches(self, pull: Pull, thread: ParsedThread) -> None:
        base = (thread.base and thread.base.ref) or pull.base
        head = (thread.head and thread.head.sha) or pull.head
        if pull in self._had_pull_payload:
            pull.head = head
            pull.base = base
        else:
            # The first base and head are not an edit or a push, so they bypass `Pull.__setattr__`.
            vars(pull).update(base=base, head=head)
            self._had_pull_payload.add(pull)
        if thread.head and thread.head.repo and thread.head.repo.id == pull.repository.id:
            pull.branch = thread.head.ref

    def _set_commits(self, pull: Pull, count: int) -> None:
        are_own_commits = count <= _MAX_ASSUMED_OWN_COMMITS
        pull.commits = [Commit(pull.author if are_own_commits else None)] * min(count, 250)
        if not are_own_commits:
            self.missing_facts["who wrote the many commits, so they count as other people's"] = None

    def _add_review_requests(self, pull: Pull, parsed: ParsedPayload, thread: ParsedThread) -> None:
        """Requests reviews from the people and teams that the payload lists.

        If Usher has requested, withdrawn or assigned a person in this replay, only a new request overrides that.
        """
        now = self._github.clock.now()
        is_new_request = parsed.action == "review_requested"
        owner = pull.repository.owner.login
        named = [*thread.requested_reviewers, parsed.requested_reviewer if is_new_request else None]
        named += [Account(login=f"{owner}/{team.slug}", type="Team") for team in thread.requested_teams]
        for reviewer in filter(None, map(self.user, named)):
            is_handled_by_usher = any(e.person is reviewer and e.actor is self._github.bot for e in pull.timeline)
            if not is_handled_by_usher or is_new_request:
                pull.request(reviewer, now, self.user(parsed.sender))
            # A requested person must be a collaborator, or GitHub would have refused the request.
            if reviewer.type == "User":
                pull.repository.collaborators.setdefault(reviewer, "read")

    def _update_labels_and_assignees(self, pull: Pull, parsed: ParsedPayload, thread: ParsedThread) -> None:
        """Applies only what has changed since the last payload, so that Usher's own changes in this replay stay."""
        sender, subject = self.user(parsed.sender), self.user(parsed.assignee)
        labels, assignees = [each.name for each in thread.labels], list(filter(None, map(self.user, thread.assignees)))
        old_labels, old_assignees = self._last_seen.get(pull, ([], []))
        self._last_seen[pull] = labels, assignees
        named = [parsed.label.name] if parsed.label else []
        added = [name for name in labels if name not in old_labels] + named * (parsed.action == "labeled")
        gone = [name for name in old_labels if name not in labels] + named * (parsed.action == "unlabeled")
        # Only these actions tell who changed the labels.
        labeller = sender if parsed.action in ("labeled", "unlabeled") else None
        for name in dict.fromkeys(added):
            pull.add_label(name, labeller)
        for name in dict.fromkeys(gone):
            pull.remove_label(name, labeller)
        left = {*old_assignees} - {*assignees} | ({subject} if parsed.action == "unassigned" else set())
        pull.assignees = [each for each in pull.assignees if each not in left]
        for person in [*(each for each in assignees if each not in old_assignees), subject]:
            if person and person not in left:
                pull.assign(person, sender)

    def _inline_comment(self, pull: Pull, parsed: ParsedPayload) -> CommentPart | None:
        if not (said := parsed.comment) or parsed.action != "created":
            return None
        author, body = self.user(said.user), said.body or ""
        if (key := (said.id, pull, author, body)) not in self._comments:
            self._comments[key] = self._github.add_inline_comment(pull, author, body, said.id, said.in_reply_to_id)
        comment = self._comments[key]
        return CommentPart(id=comment.id, user=_account(author), body=body, created_at=comment.at)

    def _review(self, pull: Pull, review: RecordedReview) -> Review:
        at = with_timezone(review.submitted_at or self._github.clock.now())
        return Review(
            self.user(review.user),
            review.state.upper(),
            review.commit_id or pull.head,
            at,
            body=review.body or "",
            id=review.id,
        )

    def _comment(self, pull: Pull, parsed: ParsedPayload) -> CommentPart | None:
        github, said = self._github, parsed.comment
        if not said:
            return None
        author, body = self.user(said.user), said.body or ""
        on, comment = github.comments.get(said.id, (None, None))
        # A payload that was copied by hand may repeat another comment's id, so the id alone cannot identify it.
        if parsed.action == "created" or on is not pull or not comment:
            if (key := (said.id, pull, author, body)) not in self._comments:
                self._comments[key] = github.add_comment(pull, author, body, None if comment else said.id)
            comment = self._comments[key]
        comment.body = body
        if parsed.action == "deleted" and comment.id in github.comments:
            github.delete_comment(comment.id)
        written_at: datetime = with_timezone(said.created_at or comment.at)
        return CommentPart(id=comment.id, user=_account(author), body=body, created_at=written_at)

    def _add_checks_and_config(self, repository: Repository, entry: Entry, parsed: ParsedPayload) -> None:
        if parsed.sha and parsed.context and parsed.state:
            status = Check(parsed.context, parsed.state.upper(), parsed.target_url, is_status=True)
            self._github.add_check(repository, parsed.sha, status)
        if run := parsed.check_run:
            suite = self._runs.get(run.check_suite.id) if run.check_suite else None
            check = Check(run.name, (run.conclusion or "pending").upper(), run.details_url, run=suite, id=run.id)
            self._github.add_check(repository, run.head_sha, check)
        if workflow := parsed.workflow_run:
            latest = Run(workflow.id, workflow.workflow_id, workflow.conclusion, workflow.event)
            latest.created_at, latest.attempt = (
                workflow.created_at and with_timezone(workflow.created_at),
                workflow.run_attempt,
            )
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
