import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bot.history.identity import Contact, Identities
from bot.history.trailers import parse_contacts


def contacts(*written):
    return [contact for text in written for contact in parse_contacts(text)]


def names(*written, mailmap=""):
    return list(map(Identities(contacts(*written), mailmap).name, contacts(*written)))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Doe, Jan <j@x.example>", ["Jan Doe"]),
        ('"De Vries, Jan Piet" <j@x.example>', ["Jan Piet De Vries"]),
        ("Jan Doe, Jr. <j@x.example>", ["Jan Doe, Jr."]),
        ("Jan Doe (Acme) <j@x.example> [net]", ["Jan Doe"]),
        ("Ann Lee, Jan Doe <j@x.example> and Bo Li <b@x.example>", ["Ann Lee", "Jan Doe", "Bo Li"]),
        ("@ann, j@x.example; Bo Li b@x.example", ["ann", "j@x.example", "Bo Li"]),
        ("nobody", []),
    ],
)
def test_a_trailer_names_its_people_intact(value, expected):
    assert names(value) == expected


def test_spellings_of_a_name_and_its_addresses_are_one_person():
    seen = ["José Ruiz <j@a.example>", "Ruiz, Jose <j@b.example>", "jr <J@B.example>", "José Ruiz <j@a.example>"]
    assert set(names(*seen)) == {"José Ruiz"}


def test_a_noreply_address_gives_the_latest_login_and_the_id_but_no_address_to_mail():
    seen = contacts(
        "Jan Doe <j@x.example>", "Jan Doe <7+old@users.noreply.github.com>", "J <7+JD@users.noreply.github.com>"
    )
    people = Identities(seen)
    assert (people.names(seen), people.ids, people.addresses) == (["jd"], {"jd": 7}, {"jd": "Jan Doe <j@x.example>"})


def test_two_accounts_with_one_name_stay_two_people():
    assert names("Bo Li <1+a@users.noreply.github.com>", "Bo Li <2+b@users.noreply.github.com>") == ["a", "b"]


def test_a_pasted_address_a_shared_one_or_a_lone_word_joins_nobody():
    regulars = ["Ann Lee <a@x.example>", "Bo Li <b@x.example>"] * 2
    assert names(*regulars, "Ann Lee <b@x.example>")[-3:] == ["Ann Lee", "Bo Li", "Ann Lee"]
    assert names(*regulars, "admin <a@x.example>", "admin <b@x.example>")[:2] == ["Ann Lee", "Bo Li"]
    assert len(set(names(*(f"{name} <dev@l.example>" for name in ("Ann Lee", "Bo Li", "Cy Wu"))))) == 3


def test_a_handle_is_the_one_person_whom_it_fits():
    assert names("Jan Doe <jd@x.example>", "JD") == ["JD", "JD"]
    assert names("Jan Doe <jd@x.example>", "Jo Day <jd@y.example>", "jd") == ["Jan Doe", "Jo Day", "jd"]


def test_all_four_mailmap_forms_apply():
    mailmap = "# note\r\nAnn Lee <A@x.example>\n<a@x.example> <b@x.example>\nAnn Lee <a@x.example> <c@x.example>\n"
    mailmap += "Ann Lee <a@x.example> dee <d@x.example>"
    seen = ["a <a@x.example>", "b <b@x.example>", "c <c@x.example>", "Dee <d@x.example>", "Other <d@x.example>"]
    assert names(*seen, mailmap=mailmap) == ["Ann Lee"] * 4 + ["Other"]


def test_bots_are_nobody_and_people_who_sound_like_them_are_somebody():
    bots = ["x[bot] <1+x[bot]@users.noreply.github.com>", "GitHub <noreply@github.com>", "Acme MergeBot <m@x.example>"]
    assert names(*bots, "Ann Talbot <t@x.example>", "Bo Jenkins <b@x.example>") == [None] * 3 + [
        "Ann Talbot",
        "Bo Jenkins",
    ]


parts = ["Ann Lee", "Lee, Ann", "ann", "", "\x1b", "a@x.example", "ann@y.example", "1+ann@users.noreply.github.com"]


@given(st.lists(st.builds(Contact, *[st.sampled_from(parts) | st.text(max_size=5)] * 2)), st.text())
@example([Contact("", "a@\x1b")], "")
def test_any_contacts_give_printable_names_and_real_addresses(seen, mailmap):
    people = Identities(seen, mailmap)
    assert all(name.isprintable() for name in people.names(seen))
    assert not any("noreply.github.com>" in mailbox for mailbox in people.addresses.values())
