import numpy as np
import pytest

from bot.evaluation.datasets import datasets
from bot.evaluation.training import first_weights, gradient
from bot.ranking.network import forward
from bot.ranking.signals import Signals
from tests.ranking.made_up import project


def test_the_gradient_is_the_slope_of_the_loss():
    dataset = next(datasets({"made-up": project(30)}))
    signals, reviewed = Signals(*(table.astype(float) for table in dataset.signals)), dataset.reviewed.copy()
    reviewed[10:20, 0, 0] = True
    random = np.random.default_rng(1)
    weights = {name: t + random.normal(0, 0.03, t.shape) for name, t in first_weights(signals, random).items()}

    def loss(weights):
        losses = [
            -(np.log(odds[true]).mean() + np.log(odds[true].sum())) / 2 if true.any() else -np.log(1 - odds.sum())
            for odds, true in zip(forward(weights, signals).odds, reviewed, strict=True)
        ]
        return np.mean(losses)

    slopes = gradient(weights, signals, reviewed.astype(float))
    assert slopes.keys() == weights.keys()
    for name, slope in slopes.items():
        nudge = random.normal(0, 1e-7, slope.shape)
        rise = loss(weights | {name: weights[name] + nudge}) - loss(weights | {name: weights[name] - nudge})
        assert rise / 2 == pytest.approx((slope * nudge).sum(), rel=1e-3), name


def test_a_variant_names_every_history_that_it_draws_on_so_that_one_can_be_held_out():
    made = list(datasets({name: project(12, seed) for seed, name in enumerate("abcd")}))

    assert ["".join(dataset.sources) for dataset in made if dataset.is_real] == list("abcd")
    assert sum(dataset.sources == set("abcd") for dataset in made) == 2
