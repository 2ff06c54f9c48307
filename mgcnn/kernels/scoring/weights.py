"""Reading a stored network strictly, since the kernels check no bounds."""

from typing import Any

import numpy as np

from mgcnn.kernels.arrays import as_table, pad_to_vectors
from mgcnn.kernels.constants import KINDS
from mgcnn.kernels.layouts import Layer, TokenVectors


class NotCovered(Exception):
    """The kernel doesn't know this network. Its definition will run it, or say what is wrong with it."""


def require(condition: object) -> None:
    if not condition:
        raise NotCovered


def checked(values: Any, **kinds: type) -> dict[str, Any]:
    """`values`, which must have exactly these keys and types. An `int` is a size, and so positive."""
    require(isinstance(values, dict) and values.keys() == kinds.keys())
    for name, kind in kinds.items():
        require(type(values[name]) in ((int, float) if kind is float else (kind,)))
        require(kind is not int or values[name] > 0)
    return values


def is_part(part: Any, name: str) -> bool:
    return isinstance(part, dict) and part.get("class_path") == f"mgcnn.nn.{name}"


def settings(part: Any, name: str, **kinds: type) -> dict[str, Any]:
    require(is_part(part, name))
    return checked(part.get("init_args"), **kinds)


def network_settings(description: dict[str, Any]) -> dict[str, Any]:
    optional = {"prior": 0.0, "copies_match": False, "typos_match": False, "scripts": []}
    kinds = {name: type(off) for name, off in optional.items()}
    kinds |= dict.fromkeys(("text", "match", "pooling", "head"), dict)
    network = checked(optional | description, **kinds, channels=list, outputs=int, symmetric=bool)
    require(network["outputs"] == 1 or not any(map(network.get, optional)))
    checked(network["text"], vocab_size=int, tuned_rows=int, dim=int, dropout=float, encoder=dict)
    return network


class Weights:
    """Hands each weight out once, if it has the expected shape."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._left = dict(weights)
        self.copies = np.empty(0)  # the tokens that the vocabulary's last rows repeat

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
        vectors = TokenVectors(as_table(start), pad_to_vectors(start[:rows] + delta))
        return vectors, self.take("text.embedding.kinds", size, KINDS)

    def copy_tokens(self, text: dict[str, Any], tokens: np.ndarray, added: np.ndarray) -> None:
        """Lengthen the vocabulary by copies of `tokens`, with `added` on their vectors."""
        size, dim, tuned = text["vocab_size"], text["dim"], tokens < text["tuned_rows"]
        start = self.take("text.embedding.start", size, dim)
        delta = self.take("text.embedding.delta", text["tuned_rows"], dim)
        self.copies, rows = tokens, start[tokens] + delta[tokens * tuned] + added
        self._left |= {"text.embedding.start": np.vstack([start, rows]), "text.embedding.delta": delta}
        for name in self._left.keys() & {"text.embedding.kinds", "typos.letters"}:
            require(self._left[name].shape[:-1] == (size,))
            self._left[name] = np.vstack([self._left[name], self._left[name][tokens]])

    def require_all_taken(self) -> None:
        require(not self._left)
