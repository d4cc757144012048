"""Makes up a story from a seed.

Steps drawn one by one would rarely meet on the same thread in a telling order. So a story is a mix of single steps and
of episodes, which are a few steps that belong together, with room for a fault between them.
"""

import random
from dataclasses import dataclass

from tests.simulation import faults, steps
from tests.simulation.record import ACTION, APP
from tests.simulation.runner import WORKFLOWS_LOGIN
from tests.simulation.scene import MAINTAINERS
from tests.simulation.steps import THE_AUTHOR, THE_ONE_ASKED, Say

_TOPICS = "topics: {teams: {net: [noor]}}\n"
_EVERYTHING = "stages: on\nreminders: {after_days: 3}\nmerge: on\n" + _TOPICS
CONFIGS = (
    "",
    "merge: on\n",
    "stages: on\n",
    "merge: on\nreminders: {after_days: 3}\n" + _TOPICS,
    _EVERYTHING + "reviewers: {assign: true}\n",
    _EVERYTHING + "reviewers: {notify: request}\n",
)
# In the made-up history, ada and lin review the parser, mei and ines the docs, and kenji and ines the network code.
_PATHS = ("src/parser/lexer.py", "src/parser/lexer.py", "src/parser/lexer.py", "docs/intro.md", "src/net/tls.py")
_REVIEWERS = ("ada", "ada", "lin", "lin", "noor", "ines", "kenji")
_AUTHORS = ("tomas", "tomas", "priya", "yara", "kenji")
_LOGINS = (WORKFLOWS_LOGIN, *MAINTAINERS)
LOW_DAILY_LIMIT = 4  # so that a small flood reaches it
_HOUR = 60
_DAY = 24 * _HOUR


@dataclass(frozen=True)
class Story:
    seed: int
    form: str  # the one that is installed first
    config: str
    login: str  # of the Action's first token
    has_released_groups: bool
    steps: tuple

    @property
    def has_faults(self):
        return any(isinstance(step, faults.Fault) for step in self.steps)

    @property
    def daily_limit(self):
        return LOW_DAILY_LIMIT if "daily_limit" in self.config else 20

    def __str__(self):
        groups = "the first release's" if self.has_released_groups else "today's"
        lines = [f"seed {self.seed}, starting with the {self.form}; config {self.config!r}"]
        lines.append(f"the Action has the token of {self.login}, and {groups} concurrency groups")
        return "\n".join([*lines, *(f"{place:4}. {step}" for place, step in enumerate(self.steps, 1))])


def make_story(seed):
    chance = random.Random(seed)
    form = chance.choice((ACTION, ACTION, APP))
    config = chance.choice(CONFIGS)
    login = chance.choice(_LOGINS) if chance.random() < 0.2 else WORKFLOWS_LOGIN
    has_released_groups = chance.random() < 0.35
    author = _Author(chance, config, has_faults=chance.random() < 0.85)
    told = tuple(author.write())
    if author.has_a_flood_of_newcomers:
        config = config.replace("reviewers: {", f"reviewers: {{daily_limit: {LOW_DAILY_LIMIT}, ")
        config += "" if "reviewers" in config else f"reviewers: {{daily_limit: {LOW_DAILY_LIMIT}}}\n"
    return Story(seed, form, config, login, has_released_groups, told)


class _Author:
    """Each method that makes up a part of the story yields its steps."""

    def __init__(self, chance, config, has_faults):
        self._chance = chance
        self._config = config
        self._has_faults = has_faults
        # Only in a story without long waits can the people whom the two forms ask be compared.
        self._is_brief = not has_faults and chance.random() < 0.6
        self._pulls = []
        self._issues = []
        self.has_a_flood_of_newcomers = False

    def write(self):
        weights = {
            self._open_pull: 3,
            self._ordinary_step: 8,
            self._command: 5,
            self._wait: 5,
            self._opt_out_episode: 4,
            self._outage_episode: 2 * self._has_faults,
            self._hand_over_episode: 1,
            self._pass_episode: 2,
            self._draft_episode: 2,
            self._merge_episode: 5 * ("merge" in self._config),
            self._label_episode: 3 * ("stages" in self._config),
            self._flood: 0.7,
            self._fault: 5 * self._has_faults,
        }
        if self._chance.random() < 0.7:
            yield steps.Wait(_HOUR, (_HOUR,))
        yield from self._open_pull()
        for part in self._chance.choices(list(weights), list(weights.values()), k=self._chance.randint(3, 7)):
            yield from part()
        if self._chance.random() < 0.5:
            yield from self._blocker_episode()
        if self._chance.random() < 0.1:
            yield from self._flood_of_newcomers()

    def _one_of(self, *choices):
        return self._chance.choice(choices)

    def _pull(self):
        """Mostly the newest, so that steps meet."""
        return self._pulls[-1] if self._chance.random() < 0.7 else self._chance.choice(self._pulls)

    def _new_pull(self, **details):
        self._pulls.append(f"pull {len(self._pulls) + 1}")
        usual = {
            "author": self._one_of(*_AUTHORS),
            "path": self._one_of(*_PATHS),
            "title": self._one_of("A change", "A change", "[net] A change"),
            "body": self._one_of("", "", "", "", "cc @lin"),
        }
        return steps.Open(self._pulls[-1], **usual | details)

    def _new_issue(self, title="A question"):
        self._issues.append(f"issue {len(self._issues) + 1}")
        return steps.Open(self._issues[-1], "dev", title=title)

    def _open_pull(self):
        yield from self._perhaps_a_mishap()
        yield self._new_pull(is_draft=self._chance.random() < 0.15)

    def _wait(self):
        lengths = (5, 20, 90) if self._is_brief else (5, 40, 5 * _HOUR, 30 * _HOUR, 3 * _DAY, 8 * _DAY, 20 * _DAY)
        minutes = self._one_of(*lengths)
        # Sweeps thin out in a long wait, because hourly ones would take most of a story's time.
        sweeps = []
        at = self._chance.randint(10, 5 * _HOUR)
        while at < minutes:
            sweeps.append(at)
            at += self._chance.randint(_HOUR, 5 * _HOUR) + min(3 * at, 5 * _DAY)
        yield steps.Wait(minutes, tuple(sweeps))

    def _ordinary_step(self):
        yield from self._perhaps_a_mishap()
        if self._chance.random() < 0.1:
            yield self._new_issue(self._one_of("A question", "[net] A question"))
        else:
            yield self._something_on(self._pull())

    def _something_on(self, pull):
        reviewer = self._one_of(*_REVIEWERS)
        return self._one_of(
            steps.Push(pull),
            steps.Push(pull),
            steps.MarkReady(pull),
            steps.MakeDraft(pull),
            steps.Review(pull, reviewer, "APPROVED"),
            steps.Review(pull, THE_ONE_ASKED, "CHANGES_REQUESTED", "Please add a test."),
            steps.AddLabel(pull, self._one_of("net", "bug")),
            steps.RemoveLabel(pull),
            steps.Close(pull, is_merged=self._one_of(True, False)),
            Say(pull, THE_AUTHOR, self._one_of("Any update?", f"cc @{reviewer}", f"r? @{reviewer}")),
            Say(pull, THE_ONE_ASKED, self._one_of("Why is this needed?", "LGTM", f"r? @{reviewer}")),
            Say(pull, THE_ONE_ASKED, f"r? @{reviewer}"),
        )

    def _command(self):
        yield from self._perhaps_a_mishap()
        yield self._command_on(self._pull())

    def _command_on(self, pull):
        reviewer = self._one_of(THE_ONE_ASKED, *_REVIEWERS)
        choices = [
            (reviewer, "optout"),
            (reviewer, "optin"),
            (reviewer, "away 3d"),
            (THE_ONE_ASKED, "pass"),
            (reviewer, "pass"),
            (reviewer, "claim"),
            (self._one_of("dev", reviewer), "help"),
            (THE_AUTHOR, "why"),
            (self._one_of(THE_AUTHOR, "dev", "mei"), "suggest"),
            (self._one_of("dev", reviewer), "subscribe net"),
        ]
        if "merge" in self._config:
            choices.append((self._one_of(THE_AUTHOR, reviewer), "merge"))
        return self._give(pull, *self._one_of(*choices))

    def _give(self, thread, who, command):
        if thread in self._pulls and who != THE_AUTHOR and self._chance.random() < 0.1:
            return steps.Review(thread, who, "COMMENTED", f"/usher {command}")
        return Say(thread, who, f"/usher {command}")

    def _opt_out_episode(self):
        """Someone who is about to be asked opts out, perhaps while Usher is not listening."""
        thread = self._pull()
        if self._chance.random() < 0.4:
            yield self._new_issue()
            thread = self._issues[-1]
        is_unheard = self._has_faults and self._chance.random() < 0.55
        if is_unheard:
            yield self._one_of(faults.LoseNextEvent(), self._outage(), self._outage(), self._mishap())
        yield self._give(thread, self._one_of("ada", "lin", "lin"), self._one_of("optout", "optout", "away 10d"))
        if is_unheard and self._chance.random() < 0.2:
            yield self._new_issue()
            yield faults.Chatter(self._issues[-1], 210)
        if self._chance.random() < 0.6:
            yield from self._wait()
        if self._has_faults and not is_unheard:
            damage = faults.DamagePreferences(self._one_of("lock", "unlabel", "delete"))
            yield steps.Wait(_HOUR, (_HOUR,))
            yield self._one_of(damage, damage, self._change_of_token(), self._move(), faults.LoseCache())
        yield self._new_pull(path=_PATHS[0])

    def _outage_episode(self):
        """An ask falls due while Usher cannot work, and the person who is next may have opted out meanwhile."""
        yield self._new_pull(author="tomas", path=_PATHS[0], body="")
        yield self._one_of(faults.UsherIsDown(40), faults.UsherIsDown(40), self._outage(), faults.BreakConfig(72))
        for person in self._one_of((), ("lin",), ("lin",), ("ada", "lin")):
            yield self._give(self._chance.choice(self._pulls), person, "optout")
        yield steps.Wait(3 * _DAY, (5 * _HOUR, 2 * _DAY + 20 * _HOUR))

    def _hand_over_episode(self):
        pull = self._pull()
        if self._has_faults:
            yield faults.CutOffNextEvent(self._chance.randint(2, 6))
        yield Say(pull, THE_ONE_ASKED, "r? @noor")

    def _pass_episode(self):
        pull = self._pull()
        if self._has_faults and self._chance.random() < 0.3:
            # The pass then finds the work of the opening half done.
            yield faults.CutOffNextEvent(self._chance.randint(3, 8))
            yield self._new_pull()
            pull = self._pulls[-1]
        yield from self._perhaps_overlapping(pull, self._give(pull, THE_ONE_ASKED, "pass"))
        yield from self._perhaps_a_loss_of_state(pull)
        yield self._one_of(steps.Push(pull), self._command_on(pull))

    def _merge_episode(self):
        """A merge is asked for, often too early, and the thread is read again once it would succeed."""
        if self._chance.random() < 0.5:
            yield self._new_pull()
        pull = self._pulls[-1]
        yield steps.ReportCheck(pull, self._one_of("PENDING", "PENDING", "PENDING", "SUCCESS"))
        yield steps.Review(pull, "ines", "APPROVED")
        yield from self._perhaps_overlapping(pull, self._give(pull, "ines", "merge"))
        yield from self._perhaps_a_loss_of_state(pull)
        yield steps.ReportCheck(pull, "SUCCESS")
        yield self._one_of(Say(pull, THE_AUTHOR, "@ines wait, I found a bug"), steps.Wait(20, (10,)))

    def _draft_episode(self):
        """Until a draft is ready, Usher has no comment there in which the Action could keep its state."""
        yield self._new_pull(is_draft=True)
        pull = self._pulls[-1]
        yield self._one_of(self._command_on(pull), steps.RemoveLabel(pull))
        if self._has_faults:
            yield self._one_of(self._other_workflow_comments(pull), self._other_workflow_comments(pull), self._move())
        yield from self._wait()
        if self._chance.random() < 0.8:
            yield steps.MarkReady(pull)

    def _label_episode(self):
        if self._chance.random() < 0.5:
            yield self._new_pull(is_draft=True)
        pull = self._pull()
        yield steps.RemoveLabel(pull)
        yield from self._perhaps_a_loss_of_state(pull)
        yield from self._wait()

    def _blocker_episode(self):
        """Something keeps a pull request from its reviewers while asks and reminders fall due, and then it ends."""
        lower, kind = self._pull(), self._one_of("label", "dependency", "check", "conflict", "approvals")
        base = steps.STRICT_BRANCH if kind == "approvals" else "main"
        yield self._new_pull(author="tomas", base=base, depends_on=lower * (kind == "dependency"))
        pull = self._pulls[-1]
        start, end = {
            "label": (
                steps.AddLabel(pull, self._one_of(*steps.WAIT_LABELS)),
                steps.RemoveLabel(pull, steps.WAIT_LABELS),
            ),
            "dependency": (self._something_on(pull), steps.Close(lower, is_merged=False)),
            "check": (steps.FailCheck(pull), steps.Push(pull)),
            "conflict": (steps.Conflict(pull), steps.Push(pull)),
            "approvals": (steps.Review(pull, THE_ONE_ASKED, "APPROVED"), steps.Review(pull, "noor", "APPROVED")),
        }[kind]
        yield from self._perhaps_a_mishap()
        yield start
        yield from self._wait()
        yield self._one_of(self._something_on, self._command_on)(pull)
        if self._chance.random() < 0.8:
            yield from self._perhaps_a_mishap()
            yield end

    def _flood(self):
        """Enough of one thing to pass a limit."""
        floods = [self._flood_of_commands, self._flood_of_replies]
        if "topics" in self._config:
            floods += [self._flood_of_topics, self._flood_of_topics, self._flood_of_pulls]
        flood = list(self._one_of(*floods)())
        if self._has_faults and self._chance.random() < 0.5:
            flood.insert(len(flood) // 2, faults.LoseCache())
        yield from flood

    def _flood_of_commands(self):
        for _ in range(3):
            yield self._new_issue()
            yield from [Say(self._issues[-1], "sven", "/usher help")] * 8

    def _flood_of_replies(self):
        pull = self._pull()
        for count in range(13):
            yield Say(pull, "olu" if count < 7 else f"visitor{count}", f"/usher subscribe topic{count}")

    def _flood_of_topics(self):
        for _ in range(12):
            yield self._new_issue("[net] A question")

    def _flood_of_pulls(self):
        """Seven pass the limit on one person's reminders. Passing the daily limit is slow, and so it is rare."""
        for _ in range(self._one_of(7, 7, 7, 23)):
            yield self._new_pull(author="tomas", path=_PATHS[0], body="")

    def _flood_of_newcomers(self):
        """New accounts open more than they get places for. Then one is closed, labelled or let through."""
        self.has_a_flood_of_newcomers = True
        first = len(self._pulls)
        for author in self._one_of(("newbie",), ("newbie", "novice")):
            for _ in range(5):
                yield from self._perhaps_a_mishap()
                yield self._new_pull(author=author, path=_PATHS[0])
        oldest, in_line = self._pulls[first], self._pulls[first + 4]
        yield self._new_pull(author="tomas", path=_PATHS[0], body="")
        yield from self._perhaps_a_loss_of_state(oldest)
        yield self._one_of(
            steps.Close(oldest, is_merged=False),
            steps.Close(oldest, is_merged=True),
            steps.AddLabel(oldest, "spam"),
            steps.Review(in_line, "ada", "APPROVED"),
            self._give(in_line, self._one_of(THE_AUTHOR, "mei"), "suggest"),
        )
        yield from self._wait()

    def _perhaps_a_mishap(self):
        if self._has_faults and self._chance.random() < 0.3:
            yield self._mishap()

    def _perhaps_overlapping(self, pull, step):
        if not (self._has_faults and self._chance.random() < 0.4):
            yield from self._perhaps_a_mishap()
            yield step
            return
        # The sweep needs a reason to write on this pull request: a change that no run has seen.
        yield faults.LoseNextEvent()
        yield Say(pull, THE_AUTHOR, self._one_of("/usher why", "cc @noor"))
        yield faults.OverlapSweep(self._chance.randint(2, 9), step)

    def _perhaps_a_loss_of_state(self, pull):
        if self._has_faults and self._chance.random() < 0.7:
            yield self._loss_of_state(pull)

    def _loss_of_state(self, pull):
        return self._one_of(
            faults.DeleteUshersComment(pull),
            faults.DeleteUshersComment(pull),
            faults.DeleteUshersComment(pull, self._one_of(0, 1)),
            faults.OtherWorkflowTidies(pull, "overwrites the last"),
            faults.OtherWorkflowTidies(pull, "deletes all"),
            faults.LoseCache(),
            self._change_of_token(),
            self._move(),
        )

    def _mishap(self):
        pull = self._pull() if self._pulls else "pull 1"
        meanwhile = self._one_of(self._command_on, self._something_on)(pull)
        return self._one_of(
            faults.LoseNextEvent(),
            faults.DelayNextEvent(self._one_of(1, 10, 90)),
            faults.DoubleNextEvent(self._one_of(0, 10, 90)),
            faults.CutOffNextEvent(self._chance.randint(1, 5)),
            faults.CutOffNextEvent(self._chance.randint(1, 10)),
            faults.OverlapNextEvent(self._chance.randint(1, 5), meanwhile),
        )

    def _outage(self):
        return faults.UsherIsDown(self._one_of(2, 40, 40, 5 * 24, 21 * 24))

    def _change_of_token(self):
        return faults.ChangeToken(self._one_of(*_LOGINS))

    def _move(self):
        return faults.Move(keeps_both=self._chance.random() < 0.3, prefers=self._one_of(APP, ACTION))

    def _other_workflow_comments(self, pull):
        return faults.OtherWorkflowComments(pull, self._one_of("leaves it", "ticks it", "deletes it"))

    def _fault(self):
        pull = self._pull()
        yield self._one_of(
            self._outage(),
            faults.GitHubIsDown(self._one_of(3, 30, 2 * _HOUR)),
            faults.BreakConfig(self._one_of(2, 72)),
            faults.BreakConfig(72),
            faults.CutOffSweep(self._chance.randint(1, 12)),
            faults.OverlapSweep(self._chance.randint(1, 9), self._command_on(pull)),
            faults.DamagePreferences(self._one_of("lock", "unlabel", "delete")),
            self._other_workflow_comments(pull),
            self._loss_of_state(pull),
            self._loss_of_state(pull),
            self._move(),
        )
