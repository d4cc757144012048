import pytest


@pytest.fixture
def form():
    return "action"
