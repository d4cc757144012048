"""The labels and the words which say that a pull request cannot be reviewed yet."""

import pytest

from bot.config.policy import Reviewers
from bot.text.holds import wait_labels_among
from bot.text.references import dependencies_in

WAITS = [
    "WIP",
    "do-not-merge/work-in-progress",
    "🚧 Work in Progress",
    "S-waiting-on-author",
    "awaiting-author",
    "status: waiting for author",
    "awaiting changes",
    "Needs: Author Feedback",
    "needs rebase",
    "rebase-needed",
    "has conflicts",
    "merge-conflict",
    "S-blocked",
    "blocked-by-other-PR",
    "Status: Blocked",
]
OTHERS = [
    "waiting-on-review",
    "awaiting change review",
    "awaiting merge",
    "needs-ci",
    "needs-changelog",
    "unblocked",
    "release-blocker",
    "dependencies",
    "area/draft",
    "draft-07",
    "do-not-merge/hold",
    "merge",
    "🎉",
]


def test_labels_are_known_in_any_spelling():
    assert wait_labels_among([*WAITS, *OTHERS], Reviewers().wait_labels) == WAITS


@pytest.mark.parametrize(
    ("description", "numbers"),
    [
        ("Depends on #12.", (12,)),
        ("- [ ] depends on: #12\r\n- [x] depends on: #13", (12,)),
        ("Stacked on #12, #13 and made-up/lantern#14; fixes #15", (12, 13, 14)),
        ("Blocked by https://github.com/made-up/lantern/pull/12/files", (12,)),
        ("Built on top of [the lexer](https://github.com/made-up/lantern/pull/12)", (12,)),
        ("Depends on:\n- #12\n- #13\n\nSee also\n- #14", (12, 13)),
        ("Depends on other/project#12", ()),
        ("It no longer depends on #12, and doesn't depend on #13.", ()),
        ("~~Depends on #12~~", ()),
        ("<!-- - [ ] depends on: #12 -->\n`depends on #13`\n> depends on #14", ()),
        ("#11 depends on #12", ()),
        ("Depends-On: #12\nWaiting for #13. It builds on #14", (12, 13, 14)),
        ("Users have been waiting for #12. This works without waiting for #13.", ()),
        ("Fixes #12. The release is waiting for #12.", ()),
        ("That depends on the platform, see #12", ()),
    ],
)
def test_what_a_description_depends_on(description, numbers):
    assert dependencies_in(description, "made-up/lantern") == numbers
