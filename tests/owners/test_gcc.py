from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import BadInput
from bot.history.identity import Contact
from bot.owners.gcc import read_roster

ROSTER = """users:
- cn: Robert Ray
  aliases: [Bob Ray]
  email: [ray@new.example, ray@forge.example]
  inactive_email: [bob@b.example]
  roles:
  - Maintainer: pump port
- cn: Cyd Oak
  email: [cyd@c.example]
  inactive: true
"""


def roster_of(folder, text):
    (folder / "MAINTAINERS.yml").write_text(text)
    return read_roster(folder)


@pytest.mark.parametrize(
    ("seen", "current"),
    [
        (("B", "Bob@b.example"), ("Robert Ray", "ray@new.example")),
        (("Ray, Bob", ""), ("Robert Ray", "ray@new.example")),
        (("Bob Ray", "ray@forge.example"), ("Robert Ray", "ray@forge.example")),
        (("Dee Fir", "dee@d.example"), ("Dee Fir", "dee@d.example")),
    ],
)
def test_aliases_and_retired_addresses_lead_to_the_current_ones(tmp_path, seen, current):
    assert roster_of(tmp_path, ROSTER).current(Contact(*seen)) == current


def test_it_says_who_is_inactive(tmp_path):
    roster = roster_of(tmp_path, ROSTER)
    assert [roster.is_inactive(Contact(name)) for name in ("Cyd Oak", "Bob Ray", "Dee Fir")] == [True, False, False]


def test_another_projects_file_of_that_name_is_ignored(tmp_path):
    assert not roster_of(tmp_path, "- name: Cyd Oak\n  inactive: true\n").is_inactive(Contact("Cyd Oak"))


def test_a_wrong_value_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"MAINTAINERS\.yml: .*users\[1\]\.inactive"):
        roster_of(tmp_path, ROSTER.replace("true", "perhaps"))


values = st.none() | st.text(max_size=3) | st.lists(st.text(max_size=3), max_size=2)


@given(st.lists(st.dictionaries(st.sampled_from(["cn", "email", "aliases", "inactive"]), values), max_size=3))
def test_any_users_are_read_or_refused(tmp_path_factory, users):
    stranger = Contact("Dee Fir", "dee@d.example")
    with suppress(BadInput):
        assert roster_of(tmp_path_factory.getbasetemp(), yaml.safe_dump({"users": users})).current(stranger) == stranger
