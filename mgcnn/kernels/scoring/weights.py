"""Reading a stored network strictly, since the kernels check no bounds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mgcnn.kernels.arrays import pad_to_vectors
from mgcnn.kernels.constants import KINDS
from mgcnn.kernels.layouts import Layer, TokenVectors

Check = Callable[[Any], bool]


class NotCovered(Exception):
    """The kernel doesn't know this network. Its definition will run it, or say what is wrong with it."""


def require(condition: object) -> None:
    if not condition:
        raise NotCovered


def count(value: Any) -> bool:
    return type(value) is int and value > 0


def number(value: Any) -> bool:
    return type(value) in (int, float)


def share(value: Any) -> bool:
    return number(value) and 0 <= value < 1


def flag(value: Any) -> bool:
    return type(value) is bool


def anything(_value: Any) -> bool:
    return True


def checked(values: Any, **checks: Check) -> dict[str, Any]:
    """`values`, which must have exactly these keys."""
    require(isinstance(values, dict) and values.keys() == checks.keys())
    require(all(check(values[name]) for name, check in checks.items()))
    return values


def is_part(part: Any, name: str) -> bool:
    return isinstance(part, dict) and part.get("class_path") == f"mgcnn.nn.{name}"


def settings(part: Any, name: str, **checks: Check) -> dict[str, Any]:
    require(is_part(part, name))
    return checked(part.get("init_args"), **checks)


def network_settings(description: dict[str, Any]) -> dict[str, Any]:
    network = checked(
        {"prior": 0.0, "copies_match": False, "typos_match": False, "scripts": [], **description},
        **dict.fromkeys(("text", "match", "pooling", "head", "scripts"), anything),
        channels=lambda channels: isinstance(channels, list),
        outputs=count,
        symmetric=flag,
        prior=number,
        copies_match=flag,
        typos_match=flag,
    )
    require(
        network["outputs"] == 1
        or not any(map(network.get, ("prior", "copies_match", "typos_match", "scripts")))
    )
    checked(network["text"], vocab_size=count, tuned_rows=count, dim=count, dropout=share, encoder=anything)
    return network


class Weights:
    """Hands each weight out once, if it has the expected shape."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._left = dict(weights)

    def take(self, name: str, *shape: int) -> np.ndarray:
        require(name in self._left and self._left[name].shape == shape)
        return self._left.pop(name).astype(np.float32, copy=False)

    def linear(self, name: str, inputs: int, outputs: int) -> Layer:
        return self.take(f"{name}.weight", outputs, inputs).T, self.take(f"{name}.bias", outputs)

    def embedding(self, text: dict[str, Any]) -> tuple[TokenVectors, np.ndarray]:
        """The tokens' vectors and kinds."""
        size, rows, dim = text["vocab_size"], text["tuned_rows"], text["dim"]
        require(rows <= size)
        start = self.take("text.embedding.start", size, dim)
        delta = self.take("text.embedding.delta", rows, dim)
        require(not start[0].any() and not delta[0].any())  # the definition's sums include padding
        vectors = TokenVectors(pad_to_vectors(start), pad_to_vectors(start[:rows] + delta))
        return vectors, self.take("text.embedding.kinds", size, KINDS)

    def require_all_taken(self) -> None:
        require(not self._left)
