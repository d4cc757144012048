"""Which pull requests Usher leaves alone, going by their author, title, labels and base."""

from bot.config.policy import Policy
from bot.github.nodes import Account, ThreadNode
from bot.text.holds import is_work_in_progress


def is_ruled_out(node: ThreadNode, policy: Policy) -> bool:
    """Whether the config's `ignore` section covers the thread."""
    author = node.author.login if node.author else ""
    return policy.ignore.covers(author, node.title, node.label_names, node.base_ref_name)


def counts_as_a_person(author: Account | None, policy: Policy) -> bool:
    """Whether Usher treats this author as a person. A machine counts only if it is in `reviewers.bots`."""
    bots = (login.removesuffix("[bot]") for login in policy.reviewers.bots)
    return author is not None and (author.is_person or author.login.lower().removesuffix("[bot]") in bots)


def is_unfinished(node: ThreadNode) -> bool:
    """Whether it is a draft, or a pull request whose title says that it is work in progress."""
    return node.is_draft or (node.type == "PullRequest" and is_work_in_progress(node.title))


def why_left_alone(node: ThreadNode, policy: Policy) -> str:
    """Why Usher leaves the thread alone, or an empty string if it does not."""
    if is_ruled_out(node, policy):
        return "the config's `ignore` covers it"
    if not counts_as_a_person(node.author, policy):
        return "its author is a machine or a deleted account"
    return "it is a draft, or work in progress" if is_unfinished(node) else ""
