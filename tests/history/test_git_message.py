import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.history.git.message import read_message

FORMATS = {
    "GitHub merge": ("Merge pull request #12 from ada/fix\n\nFix it", 12, []),
    "GitHub squash": ("Fix it (#12)\n\nCloses #7", 12, []),
    "bors": ("Auto merge of #12 - ada:fix, r=lin,noor\n\nFix it", 12, ["lin", "noor"]),
    "bors rollup": ("Rollup merge of #12 - ada:fix, r=lin\n\nFix it", 12, ["lin"]),
    "GitLab": ("Merge branch 'fix' into 'main'\n\nFix it\n\nSee merge request a/b!12", 12, []),
    "Gitea": ("Merge pull request 'Fix it' (#12) from fix into main\n\nReviewed-by: lin <l@x.example>", 12, ["lin"]),
    "Bitbucket": ("Merged in fix (pull request #12)\n\nFix it\n\nApproved-by: Lin Wei", 12, ["Lin Wei"]),
    "Azure": ("Merged PR 12: Fix it", 12, []),
    "Gerrit": (
        "Fix it\n\nReviewed-on: https://r.example/c/a/+/12\nReviewed-by: Lin Wei <l@x.example>",
        12,
        ["Lin Wei"],
    ),
    "Node": ("Fix it\r\n\r\nPR-URL: https://github.com/a/b/pull/12\r\nReviewed-By: Lin <l@x.example>\r\n", 12, ["Lin"]),
    "Phabricator": (
        "Fix it\n\nReviewers: noor, lin\n\nReviewed By: lin, #libc\n\nDifferential Revision: D9",
        None,
        ["lin"],
    ),
    "PyTorch": (
        "Fix it (#12)\n\nPull Request resolved: https://github.com/a/b/pull/12\nApproved by: https://github.com/lin",
        12,
        ["lin"],
    ),
    "Kafka": (
        "Fix it\n\nReviewers: Lin Wei <l@x.example>, Noor\n Aziz <n@x.example>,\nKim Ito\n\nCloses #12 from ada/fix",
        12,
        ["Lin Wei", "Noor Aziz", "Kim Ito"],
    ),
    "FreeBSD": (
        "Fix it\n\nReviewed by:\tlin (older version), kim\nApproved by:\tre (noor)",
        None,
        ["lin", "kim", "noor"],
    ),
    "FreeBSD team": ("Fix it\n\nApproved by:\tportmgr (blanket), re", None, []),
    "Bitcoin": (
        "Merge a/b#12: Fix it\n\nACKs for top commit:\n  lin:\n    ACK 1f\n  noor:\n    ACK",
        12,
        ["lin", "noor"],
    ),
    "Cassandra": ("Fix it\n\npatch by Ada; reviewed by Lin Wei and Noor Aziz for DB-1", None, ["Lin Wei", "Noor Aziz"]),
    "Mozilla": ("Fix it r=lin,noor", None, ["lin", "noor"]),
    "kernel": ("Fix it\n\nAcked-by: Wei, Lin <l@x.example> # arm\nTested-by: N <n@x.example>", None, ["Wei, Lin"]),
    "prose": ("Fix it\n\nReviewers: please look at the tests\n> Acked-by: Lin <l@x.example>", None, []),
}


@pytest.mark.parametrize(("text", "number", "reviewers"), FORMATS.values(), ids=FORMATS)
def test_each_tools_message_gives_its_title_number_and_reviewers(text, number, reviewers):
    message = read_message(text)
    assert (message.title, message.number, [each.name for each in message.reviewers]) == ("Fix it", number, reviewers)


def test_a_revert_refers_to_the_number_in_its_title_and_does_not_take_it():
    message = read_message('Revert "Fix it (#12)"')
    assert (message.number, message.refers_to) == (None, (12,))


scraps = [piece for text, _, _ in FORMATS.values() for piece in text.split(" ")] + [" ", "\n", ",", "<", ">", "(", "²"]


@given(st.lists(st.sampled_from(scraps) | st.text(max_size=3)).map(" ".join))
def test_any_message_is_read(text):
    message = read_message(text)
    assert all(map(any, message.reviewers)) and (message.number or 0) < 10**9
