"""Networks as JSON data. Damaged data raises a `KeyError`, a `TypeError` or a `ValueError`."""

import base64
from dataclasses import fields
from typing import Any

import numpy as np

from probing_gym.arrays import Array
from probing_gym.errors import amount, whole_number
from probing_gym.game import ProbingGame
from probing_gym.learning.networks.ensemble import NetworkEnsemble
from probing_gym.learning.networks.inputs import Inputs
from probing_gym.learning.networks.outcomes import NumberOutcome, outcome_of
from probing_gym.learning.networks.perceptron import Perceptrons, count_weights

Data = dict[str, Any]
MOST_UNITS = 32_768
"""In one layer of all members together. A stored ensemble with more would eat memory in play."""


def networks_to_data(inputs: Inputs, ensemble: NetworkEnsemble) -> Data:
    """An ensemble, with the way in which rows are shown to it."""
    outcome = ensemble.outcome
    return {
        "inputs": {part.name: pack(getattr(inputs, part.name)) for part in fields(inputs)},
        "networks": perceptrons_to_data(ensemble.networks),
        "temperature": ensemble.temperature,
        "labels": [outcome.centre, outcome.spread] if isinstance(outcome, NumberOutcome) else [],
    }


def networks_from_data(game: ProbingGame, data: Data) -> tuple[Inputs, NetworkEnsemble]:
    """What `networks_to_data` stored, if it has the shape of `game`."""
    stored = data["inputs"]
    widths = unpack(stored["widths"], np.int64, game.n_features)
    columns = unpack_indices(stored["columns"], game.n_columns, int(widths.sum()))
    if not np.array_equal(game.features.owner[columns], np.arange(len(widths)).repeat(widths)):
        raise ValueError("an input reads another feature's column")
    names = ("offset", "gain", "low", "high", "centre")
    inputs = Inputs(widths, columns, *(unpack(stored[n], np.float64, len(columns)) for n in names))
    outcome = outcome_of(game, *map(float, data["labels"]))
    networks = perceptrons_from_data(data["networks"], len(inputs), outcome.width)
    return inputs, NetworkEnsemble(outcome, networks, amount("temperature", data["temperature"]))


def perceptrons_to_data(networks: Perceptrons) -> Data:
    return {"hidden": list(networks.sizes[1:-1]), "weights": pack(networks.weights)}


def perceptrons_from_data(data: Data, n_inputs: int, n_outputs: int) -> Perceptrons:
    hidden = [whole_number("a layer's width", width, low=1) for width in data["hidden"]]
    sizes = (n_inputs, *hidden, n_outputs)
    weights = unpack(data["weights"], np.float32, -1, count_weights(sizes))
    if len(weights) * max(sizes) > MOST_UNITS:
        raise ValueError("the networks are too large")
    return Perceptrons(sizes, weights)


def pack(array: Array) -> str:
    """The array's little-endian bytes in Base64, which is exact and far shorter than digits."""
    return base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()


def unpack(text: str, dtype: type, *shape: int) -> Array:
    """The array that `pack` was given. One length in `shape` may be -1."""
    content = base64.b64decode(text, validate=True)
    array: Array = np.frombuffer(content, np.dtype(dtype).newbyteorder("<")).astype(dtype)
    if not (array.size and np.isfinite(array).all()):
        raise ValueError("an array is empty, or has an entry that is not a finite number")
    return array.reshape(shape)


def unpack_indices(text: str, count: int, *shape: int) -> Array:
    """The same, for indices into `count` things."""
    indices = unpack(text, np.int64, *shape)
    if indices.min() < 0 or indices.max() >= count:
        raise ValueError("an index is out of range")
    return indices
