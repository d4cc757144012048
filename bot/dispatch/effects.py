"""Collecting what handlers want done, one handler at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, TypeVar

import msgspec

from bot.records.asks import Ask
from bot.records.memory import Memory, merged
from bot.writing.steps import Action, Step


class Outcome(NamedTuple):
    """What a command wants done to the repository, and the reply if that succeeds."""

    actions: list[Action]
    reply: str = ""


class State(msgspec.Struct):
    """What a feature remembers about one thread. Every field has a default, and `key` names the state in storage.

    The Action stores state in Usher's comment. If the key starts with MAY_BE_LOST, a change to this state alone does
    not cause an edit of that comment.
    """

    key: ClassVar[str]


S = TypeVar("S", bound=State)


_NOTHING = Step()


class Effects:
    """The steps so far, and the thread as it will be once they are applied."""

    def __init__(self, memory: Memory, asks: list[Ask], sections: dict[str, str]) -> None:
        self.steps: list[Step] = []
        self.step = Step()
        self.cleared: set[int] = set()  # the accounts that were found free to ping
        self.has_comment = bool(sections)
        self.sections_at_the_start = sections
        self.notes = dict(memory.notes)
        self._asks = list(asks)
        self._states = memory.states
        self._sections = dict(sections)
        self._open_states: dict[type[State], State] = {}

    @property
    def asks(self) -> list[Ask]:
        return [*self._asks, *self.step.decision.asks]

    def section(self, key: str) -> str:
        return self.step.sections.get(key, self._sections.get(key, ""))

    def state(self, kind: type[S]) -> S:
        state = self._open_states[kind] = self._open_states.get(kind) or self._stored_state(kind)
        assert isinstance(state, kind)
        return state

    @contextmanager
    def one_step(self, *, is_welcome: bool = False, is_answer: bool = False) -> Iterator[None]:
        """Collects one handler's effects. A handler that fails leaves none behind, so it can simply run again."""
        notes, step = dict(self.notes), self.step
        try:
            yield
        except Exception:
            self.notes = notes
            raise
        else:
            step.decision.notes = {} if notes == self.notes else changed(notes, self.notes)
            for kind, state in self._open_states.items():
                if state != (stored := self._stored_state(kind)):
                    before, after = (msgspec.to_builtins(each, str_keys=True) for each in (stored, state))
                    step.decision.states |= changed({kind.key: before}, {kind.key: after})
            if step == _NOTHING:
                return
            step.is_welcome, step.is_answer = is_welcome, is_answer
            self._states = merged(self._states, step.decision.states)
            self._sections |= step.sections
            self._asks += step.decision.asks
            self.steps.append(step)
        finally:
            self.step, self._open_states = Step(), {}

    def _stored_state(self, kind: type[S]) -> S:
        return msgspec.convert(self._states.get(kind.key, {}), kind, str_keys=True)


def changed(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The entries of `new` that differ from `old`, at any depth.

    Only differences are stored, so that saving one handler's change never saves another handler's change too.
    """
    return {
        key: changed(old[key], value) if isinstance(value, dict) and isinstance(old.get(key), dict) else value
        for key, value in new.items()
        if key not in old or old[key] != value
    }
