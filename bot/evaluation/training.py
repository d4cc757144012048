"""Fits the network's weights to datasets. The same datasets and steps give the same weights."""

from collections.abc import Sequence

import numpy as np

from bot.evaluation.datasets import Dataset
from bot.ranking.index import Array
from bot.ranking.network import HEADS, REVIEW_HEADS, SHARE_SCALE, Weights, calibration_terms, chances, forward
from bot.ranking.signals import Signals

STEPS = 3000
_BATCH = 128
_RATE, _DECAY = 0.01, 0.3
_GIST, _HIDDEN = 16, 32
MAX_SAMPLING_WEIGHT = 2500  # examples; a longer dataset is drawn from no more often
_SETTING_NOISE = 1.0  # or the setting would tell the network which project it is looking at
_CALIBRATION_BATCHES = 150


def fit(datasets: Sequence[Dataset], steps: int = STEPS) -> Weights:
    """AdamW, with a rate that falls to nothing."""
    random = np.random.default_rng(0)
    weights = first_weights(datasets[0].signals, random)
    means = {name: np.zeros_like(table) for name, table in weights.items()}
    squares = {name: np.zeros_like(table) for name, table in weights.items()}
    for step in range(1, steps + 1):
        signals, reviewed, _ = _batch(datasets, random)
        signals.setting[:, 1:] += random.normal(0, _SETTING_NOISE, signals.setting[:, 1:].shape)
        for name, slope in gradient(weights, signals, reviewed).items():
            means[name] += 0.1 * (slope - means[name])
            squares[name] += 0.001 * (slope * slope - squares[name])
            push = means[name] / (1 - 0.9**step) / (np.sqrt(squares[name] / (1 - 0.999**step)) + 1e-8)
            weights[name] -= _RATE * (1 - step / (steps + 1)) * (push + _DECAY * weights[name])
    return weights | {"calibration": _calibration(weights, [each for each in datasets if each.is_real], random)}


def first_weights(signals: Signals, random: np.random.Generator) -> Weights:
    inputs = signals.candidates.shape[-2] + HEADS
    precedents, setting = signals.precedents.shape[-2], signals.setting.shape[-2]
    layout = {
        "gist": (_GIST, precedents, 1.5),
        "gist_setting": (_GIST, setting, 0.15),
        "attention": (HEADS, _GIST, 0.5),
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


def gradient(weights: Weights, signals: Signals, reviewed: Array) -> Weights:
    """Of a loss that is half each true reviewer's -log odds, averaged, and half the -log of their odds together.

    The first half keeps the odds honest; the second asks only that some true reviewer comes first.
    Where no candidate reviewed, the answer is "someone else". Each `d_x` is the loss's slope along `x`.
    """
    run = forward(weights, signals)
    d_score = run.odds - (_normalised(reviewed) + _normalised(reviewed * run.odds)) / 2
    d_score /= len(reviewed)
    d_second = weights["output"].T * d_score * (run.second > 0)
    d_field = weights["second_field"].T @ d_second.sum(-1, keepdims=True)
    d_direct = d_score + _through_softmax(run.standing, d_field.mT @ run.first)
    d_first = (weights["second"].T @ d_second + d_field * run.standing) * (run.first > 0)
    d_roots = SHARE_SCALE * (weights["first"].T[-HEADS:] @ d_first + weights["direct"].T[-HEADS:] * d_direct)
    d_shares = d_roots / (2 * run.roots)
    d_reviewed = d_shares[:, :REVIEW_HEADS] @ signals.parts[:, 0].mT
    d_wrote = d_shares[:, REVIEW_HEADS:] @ signals.parts[:, 1].mT
    d_attention = _through_softmax(run.attention, np.concatenate([d_reviewed, d_wrote], 1))
    d_gist = weights["attention"].T @ d_attention * (run.gist > 0)
    uses = {
        "gist": (d_gist, signals.precedents),
        "gist_setting": (d_gist.sum(-1, keepdims=True), signals.setting),
        "attention": (d_attention, run.gist),
        "attention_direct": (d_attention, signals.precedents),
        "direct": (d_direct, run.inputs),
        "first": (d_first, run.inputs),
        "first_setting": (d_first.sum(-1, keepdims=True), signals.setting),
        "second": (d_second, run.first),
        "second_field": (d_second.sum(-1, keepdims=True), run.field),
        "output": (d_score, run.second),
    }
    return {name: (d_output @ given.mT).sum(0) for name, (d_output, given) in uses.items()}


def _through_softmax(result: Array, d_result: Array) -> Array:
    d_scores: Array = result * (d_result - (result * d_result).sum(-1, keepdims=True))
    return d_scores


def _normalised(amounts: Array) -> Array:
    result: Array = amounts / (amounts.sum(-1, keepdims=True) + 1e-30)
    return result


def _batch(datasets: Sequence[Dataset], random: np.random.Generator) -> tuple[Signals, Array, Array]:
    voices = np.array([min(len(dataset.reviewed), MAX_SAMPLING_WEIGHT) for dataset in datasets])
    drawn = []
    for dataset, count in zip(datasets, random.multinomial(_BATCH, voices / voices.sum()), strict=True):
        picks = random.integers(len(dataset.reviewed), size=count)
        drawn.append([table[picks] for table in (*dataset.signals, dataset.reviewed, dataset.usual_reviewers)])
    *signals, reviewed, usual = (np.concatenate(tables, dtype=np.float32) for tables in zip(*drawn, strict=True))
    return Signals(*signals), reviewed, usual


def _calibration(weights: Weights, datasets: Sequence[Dataset], random: np.random.Generator) -> Array:
    """Logistic regression by Newton's method, drawn gently towards taking the odds as they are."""
    all_terms, all_outcomes = [], []
    for _ in range(_CALIBRATION_BATCHES):
        signals, reviewed, usual = _batch(datasets, random)
        present = signals.candidates[:, :1] > 0
        all_terms.append(calibration_terms(forward(weights, signals).odds, usual[:, None, None])[present])
        all_outcomes.append(reviewed[present])
    terms, outcomes = np.concatenate(all_terms), np.concatenate(all_outcomes)[:, None]
    as_they_are, pull = np.array([[1.0], [1], [1], [0]]), 50
    calibration = as_they_are.copy()
    for _ in range(10):
        expected = chances(terms, calibration)
        curvature = terms.T @ (terms * expected * (1 - expected)) + pull * np.eye(len(calibration))
        slope = terms.T @ (expected - outcomes) + pull * (calibration - as_they_are)
        calibration -= np.linalg.solve(curvature, slope)
    calibration[:2] = calibration[:2].clip(min=0.01)  # so that it never changes the order
    return calibration
