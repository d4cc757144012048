"""Whatever a list carries, reading it ends without an exception, and well-formed parts come back whole."""

from hypothesis import given
from hypothesis import strategies as st

from bot.history.jsonl import encode_line
from bot.history.mail.diff import parse_diff
from bot.history.mail.mbox import split_messages
from bot.history.mail.message import parse_mail
from bot.history.mail.subject import parse_subject
from bot.history.mail.views import view_reader
from tests.history.mail.letters import ANN, BOB, diff, learned, letter, mbox, notice, patch, reply

PIECES = [
    *("\n", "\n\n", " ", "<", ">", '"', "(", ",", "\\", "\0", "é", "[", "Re: ", "[PATCH v2 0/2]", "[1/2] ", " via "),
    *("=?utf-8?b?/?=", "=?x?q?=FF?=", "=?utf-7?q?+2AA-?=", "=?idna?q?a?=", "\nFrom: ", "\nSubject: ", "\nReply-To: "),
    *("\nDate: 1 Jan 0001 00:00 +9999", "\nContent-Type: text/plain; charset*=", "\nContent-Type: message/rfc822"),
    *("\nContent-Type: multipart/mixed; boundary=b\n\n--b\n", "\nContent-Transfer-Encoding: base64", "\n--b\n"),
    *("\ndiff --git ", '"a/\\377"', "\n--- a\n+++ b\n@@", "\nReviewed-by: ", ANN, "\n2024-13-01 9:00 ` ", "OK."),
    *("\nPosted by A <a@x>.\n", "[this message]", "\nThread overview:", "\n2024-03-01 9:00 Ann Lee"),
]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)
SAMPLES = [patch("p"), reply("p"), notice("ann opened a new pull request, {}:"), notice("bob merged PR {}:", hour=1)]


def learn_from(mails):
    for change in learned(*mails):
        assert encode_line(change)
        assert change.created_at <= change.merged_at
        assert change.author not in change.reviewers


@given(st.lists(st.tuples(st.integers(0, 250), noise), min_size=4, max_size=4))
def test_damaged_mail_is_read_or_skipped(damage):
    texts = (text[:place] + extra + text[place:] for text, (place, extra) in zip(SAMPLES, damage, strict=True))
    learn_from(parse_mail(text.encode()) for text in texts)


@given(
    st.sampled_from(["Posted to l by A on 2024/03/01 00:00:00 UTC\n", "From: A\nDate: x [thread overview]\n"]), noise
)
def test_a_damaged_page_is_read_or_skipped(start, rest):
    learn_from(view_reader(start.encode())((start + rest).splitlines()))


@given(st.lists(st.text("From x\n:", max_size=30), min_size=1, max_size=4), st.integers(1, 50))
def test_an_mbox_splits_the_same_wherever_its_chunks_end(bodies, size):
    letters = [letter(n, "x", body.replace("From ", "from ")) for n, body in enumerate(bodies)]
    raw = mbox(*letters).encode()
    chunks = (raw[place : place + size] for place in range(60, len(raw), size))
    assert list(split_messages(raw[:60], chunks)) == [f"{each}\n".encode() for each in letters]


@given(st.lists(st.from_regex(r"[a-zé]{1,3}( [a-z])?(/[a-z.]{1,3}){0,3}", fullmatch=True), unique=True, max_size=4))
def test_a_diffs_paths_come_back(paths):
    assert parse_diff(diff(*paths)).files == paths


@given(st.permutations(["PATCH", "v12", "03/45", "net-next"]), st.sampled_from([" ", ",", "][", "] ["]))
def test_tags_are_read_in_any_order_and_grouping(tags, separator):
    subject = parse_subject(f"[{separator.join(tags)}] title")
    assert (subject.revision, subject.part, subject.total, subject.title) == (12, 3, 45, "title")


THREAD = [
    letter("c", "[PATCH 0/2] steps"),
    *(patch(f"p{n}", f"[PATCH {n}/2] step {n}", parent="c") for n in (1, 2)),
    patch("v2", "[PATCH v2] step 2", hour=5),
    reply("c", sender=BOB),
    reply("v2", "LGTM", sender="Cyd Oak <cyd@c.example>", hour=6),
]


@given(st.permutations(THREAD + THREAD[:2]))
def test_neither_the_order_of_an_archive_nor_its_duplicates_matter(mails):
    assert learned(*mails) == learned(*THREAD)
