"""Fits the network's weights to datasets. The same datasets and steps give the same weights."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.optimize import minimize

from bot.evaluation.datasets import Dataset
from bot.ranking.index import Array
from bot.ranking.network import HEADS, Weights, calibration_terms, forward
from bot.ranking.signals import Signals

_BATCH = 128
_RATE, _DECAY = 0.01, 0.3
_SUMMARY, _HIDDEN = 16, 32
# A dataset is drawn from in proportion to its number of examples, up to this many.
MAX_SAMPLING_WEIGHT = 2500
# Without noise, the `setting` signals would tell the network which project an example is from.
_SETTING_NOISE = 1.0
_CALIBRATION_BATCHES = 150


def fit(datasets: Sequence[Dataset], steps: int) -> Weights:
    random = np.random.default_rng(0)
    weights = first_weights(datasets[0].signals, random)
    optimiser = optax.adamw(optax.linear_schedule(_RATE, 0, steps), weight_decay=_DECAY)

    @jax.jit
    def step(weights: Any, state: Any, signals: Signals, reviewed: Array) -> tuple[Any, Any]:
        updates, state = optimiser.update(jax.grad(loss)(weights, signals, reviewed), state, weights)
        return optax.apply_updates(weights, updates), state

    state = optimiser.init(weights)
    for _ in range(steps):
        signals, reviewed, _ = _batch(datasets, random)
        signals.setting[:, 1:] += random.normal(0, _SETTING_NOISE, signals.setting[:, 1:].shape)
        weights, state = step(weights, state, signals, reviewed)
    weights = {name: np.asarray(table) for name, table in weights.items()}
    return weights | {"calibration": _calibration(weights, [each for each in datasets if each.is_real], random)}


def first_weights(signals: Signals, random: np.random.Generator) -> Weights:
    inputs = signals.candidates.shape[-2] + HEADS
    precedents, setting = signals.precedents.shape[-2], signals.setting.shape[-2]
    layout = {
        "gist": (_SUMMARY, precedents, 1.5),
        "gist_setting": (_SUMMARY, setting, 0.15),
        "attention": (HEADS, _SUMMARY, 0.5),
        "attention_direct": (HEADS, precedents, 3),
        "direct": (1, inputs, 0),
        "first": (_HIDDEN, inputs, 0.5),
        "first_setting": (_HIDDEN, setting, 0.15),
        "second": (_HIDDEN, _HIDDEN, 0.5),
        "second_field": (_HIDDEN, _HIDDEN, 0.15),
        "output": (1, _HIDDEN, 0.5),
    }
    return {
        name: random.normal(0, size / columns**0.5, (rows, columns)).astype(np.float32)
        for name, (rows, columns, size) in layout.items()
    }


def loss(weights: Weights, signals: Signals, reviewed: Array) -> Any:
    """Half the mean of each true reviewer's -log odds, and half the -log of their odds together.

    The first half keeps the odds calibrated; the second asks only that some true reviewer comes first.
    Where no candidate reviewed, the right answer is "someone else".
    """
    odds, count = forward(weights, signals, jnp), reviewed.sum(-1)
    each = (reviewed * jnp.log(odds + 1e-12)).sum(-1) / jnp.maximum(count, 1)
    together = jnp.log((reviewed * odds).sum(-1) + 1e-12)
    someone_else = jnp.log(jnp.maximum(1 - odds.sum(-1), 1e-6))
    return -jnp.where(count > 0, (each + together) / 2, someone_else).mean()


def _batch(datasets: Sequence[Dataset], random: np.random.Generator) -> tuple[Signals, Array, Array]:
    sizes = np.array([min(len(dataset.reviewed), MAX_SAMPLING_WEIGHT) for dataset in datasets])
    drawn = []
    for dataset, count in zip(datasets, random.multinomial(_BATCH, sizes / sizes.sum()), strict=True):
        picks = random.integers(len(dataset.reviewed), size=count)
        drawn.append([table[picks] for table in (*dataset.signals, dataset.reviewed, dataset.usual_reviewers)])
    *signals, reviewed, usual = (np.concatenate(tables, dtype=np.float32) for tables in zip(*drawn, strict=True))
    return Signals(*signals), reviewed, usual


def _calibration(weights: Weights, datasets: Sequence[Dataset], random: np.random.Generator) -> Array:
    """A logistic regression from odds to chances, regularised towards taking the odds as they are."""
    all_terms, all_outcomes = [], []
    for _ in range(_CALIBRATION_BATCHES):
        signals, reviewed, usual = _batch(datasets, random)
        present = signals.candidates[:, :1] > 0
        all_terms.append(calibration_terms(forward(weights, signals), usual[:, None, None])[present])
        all_outcomes.append(reviewed[present])
    terms, outcomes = np.concatenate(all_terms), np.concatenate(all_outcomes)
    as_they_are, pull = np.array([1.0, 1, 1, 0]), 50

    @jax.jit
    def cost(calibration: Any, terms: Any, outcomes: Any) -> Any:
        errors = optax.sigmoid_binary_cross_entropy(terms @ calibration, outcomes)
        return errors.mean() + pull / 2 * ((calibration - as_they_are) ** 2).sum() / len(terms)

    # The first two coefficients stay positive, so that calibration never changes the order of the candidates.
    bounds = [(0.01, None), (0.01, None), (None, None), (None, None)]
    best = minimize(jax.value_and_grad(cost), as_they_are, (terms, outcomes), jac=True, bounds=bounds, tol=1e-9)
    return np.array(best.x)[:, None]
