import jax.numpy as jnp
import numpy as np
import pytest

from bot.evaluation.datasets import datasets
from bot.evaluation.training import first_weights, fit, loss
from bot.ranking.network import forward
from bot.ranking.signals import Signals
from tests.ranking.made_up import project


def test_training_lowers_the_loss_that_serving_would_see():
    dataset = next(datasets({"made-up": project(60)}))
    signals = Signals(*(table.astype(np.float32) for table in dataset.signals))
    untrained, trained = first_weights(signals, np.random.default_rng(0)), fit([dataset], steps=40)

    assert loss(trained, signals, dataset.reviewed) < 0.8 * loss(untrained, signals, dataset.reviewed)
    assert np.asarray(forward(trained, signals, jnp)) == pytest.approx(forward(trained, signals), abs=1e-5)


def test_a_variant_names_every_history_that_it_draws_on_so_that_one_can_be_held_out():
    made = list(datasets({name: project(12, seed) for seed, name in enumerate("abcd")}))

    assert ["".join(dataset.sources) for dataset in made if dataset.is_real] == list("abcd")
    assert sum(dataset.sources == set("abcd") for dataset in made) == 2
