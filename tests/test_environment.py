import base64

import pytest

from bot.environment import read_environment
from bot.errors import BadInput
from tests.world import app_environment


def test_the_key_may_be_pem_with_either_line_end_base64_or_a_path(tmp_path):
    pem = app_environment().gh_private_key
    (tmp_path / "key.pem").write_text(pem)
    forms = [
        pem.replace("\n", "\r\n"),
        '"' + pem.replace("\n", "\\n") + '"',
        base64.encodebytes(pem.encode()).decode(),
        str(tmp_path / "key.pem"),
    ]
    for form in forms:
        key = read_environment({"GH_APP_ID": "1", "GH_PRIVATE_KEY": form}).private_key()
        assert key.public_key() == app_environment().private_key().public_key()


@pytest.mark.parametrize(
    "variables",
    [
        {"PORT": "http"},
        {"USHER_PACE_WRITES": "sometimes"},
        {"GH_API_URL": "ghe.example"},
        {"GH_PRIVATE_KEY": "hunter2.pem"},
    ],
)
def test_a_bad_value_is_refused_by_name_and_never_shown(variables):
    [(name, value)] = variables.items()
    with pytest.raises(BadInput, match=f"^{name}: ") as refusal:
        read_environment({"GH_APP_ID": "1"} | variables).private_key()
    assert value not in str(refusal.value)
