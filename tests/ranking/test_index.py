import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bot.ranking.index import Index

KEYS = [0, 1, 7, 2**39, 2**40 - 1]


@given(st.lists(st.sets(st.sampled_from(KEYS), min_size=1), min_size=1, max_size=80), st.integers(1, 9))
def test_a_look_up_gives_the_latest_rows_under_each_key(filed, most):
    index = Index()
    for row, keys in enumerate(filed):
        index.extend(np.array(list(keys), np.uint64), np.full(len(keys), row * 2000))

    which, rows, newer, totals = index.look_up(np.array([*KEYS, 5], np.uint64), most)

    for place, key in enumerate([*KEYS, 5]):
        expected = [row * 2000 for row, keys in enumerate(filed) if key in keys][::-1]
        assert rows[which == place].tolist() == expected[:most]
        assert newer[which == place].tolist() == list(range(len(expected[:most])))
        assert totals[place] == len(expected)
