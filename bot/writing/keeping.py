"""State that cannot be kept is not relied on: it either gets a comment to live in, or its writes are withheld."""

from bot.records.memory import OwnComment
from bot.text import sticky
from bot.writing.steps import Step
from bot.writing.storage import KeptThread


def fit_to_storage(steps: list[Step], kept: KeptThread) -> list[Step]:
    """Returns the steps that are safe to apply, plus one that posts Usher's comment if their state needs it to live in.

    A step that only remembers something is left as it is. If its state is not kept, the next run decides it again.
    """
    if kept.has_lost_state:
        # The record of what Usher has already done is lost, so a comment or a one-time edit could be a repeat.
        steps = [step for step in steps if step.is_answer or not (step.comments or _edits_once(step))]
    is_deleted = kept.state.memory.posts.get(sticky.STICKY, OwnComment()).deleted
    if kept.can_keep_state or is_deleted or any(step.sections or step.comments for step in steps):
        return steps
    follows_new_asks = any(step.edits for step in steps) and any(step.decision.asks for step in steps)
    if follows_new_asks or any(map(_edits_once, steps)):
        return [*steps, Step(sections={"state": ""})]  # an empty section shows nothing
    return steps


def _edits_once(step: Step) -> bool:
    """Whether the step makes an edit, such as adding a label, that only its stored state keeps it from repeating."""
    return bool(step.edits and (step.decision.notes or step.decision.states))
