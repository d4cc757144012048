"""The part of the oracle that compares how one story ends in the two forms.

The forms differ in timing: the App acts at once, and the Action often only at its next sweep. So these are compared:

- Only stories without faults, since the same fault means different things to the two forms.
- Only stories with no command in a review. The Action hears of it hours later, when a merge has expired and a pass may
  have been overtaken.
- Stage labels, on each pull request whose label no person removed. Whether there was one to remove depends on timing.
- The people asked, only if all steps happen within hours, so that every later ask falls into the quiet time at the end.
  Nobody may be away, since the forms ask at different times, and nothing may be merged, since the App learns from a
  merge sooner. Nor may a daily limit be reached. And only on open pull requests on which each review and comment
  started a run.
"""

from tests.simulation import reading, steps

_MOST_MINUTES = 12 * 60  # well under the shortest wait for a later ask


def can_be_compared(story):
    has_command_in_review = any(isinstance(step, steps.Review) and "/usher" in step.text for step in story.steps)
    return not story.has_faults and not has_command_in_review


def compare(story, in_app, in_action):
    compares_people = _is_timing_irrelevant(story, in_app)
    relabelled = {step.on for step in story.steps if isinstance(step, steps.RemoveLabel)}
    for name in in_app.threads:
        labels = [_stage_labels(scene, name) for scene in (in_app, in_action)]
        if name not in relabelled and labels[0] != labels[1]:
            yield "the forms end with different labels", f"{name}: {labels[0]} in the App, {labels[1]} in the Action"
        people = [_people_asked(scene, name) for scene in (in_app, in_action)]
        if compares_people and _is_heard_at_once(in_app, name) and people[0] != people[1]:
            yield "the forms ask different people", f"{name}: {people[0]} in the App, {people[1]} in the Action"


def _is_timing_irrelevant(story, scene):
    is_brief = sum(step.minutes for step in story.steps if isinstance(step, steps.Wait)) < _MOST_MINUTES
    has_an_absence = any(each.verb == "away" for each in reading.commands_in(scene.record))
    has_a_merge = any(each.merged_at for each in scene.threads.values())
    return is_brief and not has_an_absence and not has_a_merge and "daily_limit" not in story.config


def _stage_labels(scene, name):
    return sorted(label for label in scene.threads[name].labels if label in steps.STAGE_LABELS)


def _people_asked(scene, name):
    asks = filter(reading.is_ask, reading.pings(scene.record))
    return sorted({each.name for each in asks if each.thread is scene.threads[name]})


def _is_heard_at_once(scene, name):
    thread = scene.threads[name]
    said = scene.record.deeds_of("commented", on=thread)
    return not (thread.closed or thread.reviews) and all("/usher" in each.text or "@" in each.text for each in said)
