"""The learned part: a small network from signals to each candidate's chance, and the file that holds its weights.

Attention heads weigh the precedents and pass each one's weight to those who reviewed or wrote it. Two layers then
score each candidate against the others, and against "someone else". Arrays may have a batch axis in front.
"""

from functools import cache
from importlib.resources import files
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from bot.ranking.index import Array
from bot.ranking.signals import Signals

Weights = dict[str, Array]
_Weight = Annotated[float, msgspec.Meta(ge=-1000, le=1000)]
REVIEW_HEADS, HEADS = 8, 12
SHARE_SCALE = 8


class Pass(NamedTuple):
    """Every step of one run, which training works back through."""

    gist: Array
    attention: Array
    roots: Array
    inputs: Array
    first: Array
    standing: Array
    field: Array
    second: Array
    odds: Array  # 1, candidate: of being the one, where one reviewer is drawn


def forward(weights: Weights, signals: Signals) -> Pass:
    candidates, precedents, parts, setting = signals
    gist = np.maximum(weights["gist"] @ precedents + weights["gist_setting"] @ setting, 0)
    attention = _softmax(weights["attention"] @ gist + weights["attention_direct"] @ precedents, precedents)
    reviewed = attention[..., :REVIEW_HEADS, :] @ parts[..., 0, :, :]
    wrote = attention[..., REVIEW_HEADS:, :] @ parts[..., 1, :, :]
    roots = np.sqrt(np.concatenate([reviewed, wrote], -2) + 1e-3)
    inputs = np.concatenate([candidates, SHARE_SCALE * roots - 1], -2)
    first = np.maximum(weights["first"] @ inputs + weights["first_setting"] @ setting, 0)
    direct = weights["direct"] @ inputs
    standing = _softmax(direct, candidates)
    field = first @ standing.mT
    second = np.maximum(weights["second"] @ first + weights["second_field"] @ field, 0)
    odds = _softmax(direct + weights["output"] @ second, candidates)
    return Pass(gist, attention, roots, inputs, first, standing, field, second, odds)


def calibration_terms(odds: Array, usual_reviewers: Array | float) -> Array:
    """Where changes have several reviewers, everyone's chance of being one of them is higher than their odds."""
    terms = np.ones((*odds.shape, 4))
    terms[..., 0] = np.log(odds + 1e-9)
    terms[..., 1] = -np.log(1.001 - odds)
    terms[..., 2] = np.log(usual_reviewers)
    return terms


def chances(terms: Array, calibration: Array) -> Array:
    result: Array = 1 / (1 + np.exp(-terms @ calibration))
    return result


@cache
def packaged_weights() -> Weights:
    return decode_weights(files("bot.ranking").joinpath("weights.json").read_bytes())


def decode_weights(text: bytes) -> Weights:
    tables = msgspec.json.decode(text, type=dict[str, list[list[_Weight]]])
    return {name: np.array(table, np.float32) for name, table in tables.items()}


def encode_weights(weights: Weights) -> bytes:
    """A line for each table."""
    tables = (msgspec.json.encode({name: table.astype(float).round(4).tolist()}) for name, table in weights.items())
    return b"{\n" + b",\n".join(table[1:-1] for table in tables) + b"\n}\n"


def _softmax(scores: Array, signals: Array) -> Array:
    """Over the columns that are not padding, and one more choice, scored 0, which is none of them."""
    raised = np.exp(np.minimum(np.maximum(scores, -30), 30)) * signals[..., :1, :]
    result: Array = raised / (raised.sum(-1, keepdims=True) + 1)
    return result
