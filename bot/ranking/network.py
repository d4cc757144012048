"""The learned part: a small network from signals to each candidate's chance, and the file that holds its weights.

Attention heads weigh the precedents and pass each one's weight to those who reviewed or wrote it. Two layers then
score each candidate against the others, and against "someone else". Arrays may have a batch axis in front.
"""

from functools import cache
from importlib.resources import files
from typing import Annotated, Any

import msgspec
import numpy as np

from bot.ranking.index import Array
from bot.ranking.signals import Signals

Weights = dict[str, Array]
_Weight = Annotated[float, msgspec.Meta(ge=-1000, le=1000)]
REVIEW_HEADS, HEADS = 8, 12
_SHARE_SCALE = 8


def forward(weights: Weights, signals: Signals, xp: Any = np) -> Array:
    """Each candidate's odds of being drawn, if a single reviewer is drawn. Training passes JAX's NumPy as `xp`."""
    candidates, precedents, parts, setting = signals
    summary = xp.maximum(weights["gist"] @ precedents + weights["gist_setting"] @ setting, 0)
    attention = _softmax(weights["attention"] @ summary + weights["attention_direct"] @ precedents, precedents, xp)
    reviewed = attention[..., :REVIEW_HEADS, :] @ parts[..., 0, :, :]
    wrote = attention[..., REVIEW_HEADS:, :] @ parts[..., 1, :, :]
    shares = xp.sqrt(xp.concatenate([reviewed, wrote], -2) + 1e-3)
    inputs = xp.concatenate([candidates, _SHARE_SCALE * shares - 1], -2)
    first = xp.maximum(weights["first"] @ inputs + weights["first_setting"] @ setting, 0)
    direct = weights["direct"] @ inputs
    average_rival = first @ _softmax(direct, candidates, xp).mT
    second = xp.maximum(weights["second"] @ first + weights["second_field"] @ average_rival, 0)
    return _softmax(direct + weights["output"] @ second, candidates, xp)


def calibration_terms(odds: Array, usual_reviewers: Array | float) -> Array:
    """The inputs of `chances`. Where changes have several reviewers, a chance is higher than the odds."""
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
    """The weights as JSON, with a line for each table."""
    tables = (msgspec.json.encode({name: table.astype(float).round(4).tolist()}) for name, table in weights.items())
    return b"{\n" + b",\n".join(table[1:-1] for table in tables) + b"\n}\n"


def _softmax(scores: Array, signals: Array, xp: Any) -> Array:
    """A softmax over the columns that are not padding, and one more choice, scored 0, which is none of them."""
    raised = xp.exp(xp.minimum(xp.maximum(scores, -30), 30)) * signals[..., :1, :]
    result: Array = raised / (raised.sum(-1, keepdims=True) + 1)
    return result
