"""Match features: how well each phrase of one text matches each phrase of the other (section 5)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from mgcnn.nn.part import Part
from mgcnn.nn.precision import full_precision

TINY_SQUARE = 1e-6  # keeps the cosine of a zero vector finite


@dataclass
class MatchMatrix:
    """The match features, as `squash(left @ rightᵀ)`.

    Squashing keeps the order, so pooling can select among the raw cells and squash only those it keeps.
    """

    left: Tensor  # [pairs, phrases of a, features], fp32
    right: Tensor  # [pairs, phrases of b, features], fp32
    squash: Callable[[Tensor], Tensor]

    @property
    def device(self) -> torch.device:
        return self.left.device

    def raw(self) -> Tensor:
        """[pairs, phrases of a, phrases of b]"""
        # In half precision, the distance between near-equal vectors is all rounding error.
        with full_precision(self.left):
            return self.left @ self.right.mT


class MatchFeatures(Part, ABC):
    """A score of at most 1 for each pair of phrases, computed in fp32."""

    symmetric: ClassVar[bool] = False  # whether swapping the texts only transposes the result
    matched_above: ClassVar[float] = 0.75  # the least that an explanation calls a match

    def build(self, dim: int) -> None:
        """Make the parameters."""

    @abstractmethod
    def factors(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        """[pairs, s1, dim], [pairs, s2, dim] -> [pairs, s1, features], [pairs, s2, features]"""

    @abstractmethod
    def squash(self, raw: Tensor) -> Tensor:
        """An increasing function, applied to each cell."""

    def forward(self, a: Tensor, b: Tensor) -> MatchMatrix:
        with full_precision(a):
            return MatchMatrix(*self.factors(a.float(), b.float()), self.squash)


class DirectSim(MatchFeatures):
    """Gaussian similarity, exp(−‖a − b‖² / 2β) (Eq. 3).

    Args:
        beta: The kernel's width.
    """

    symmetric = True
    matched_above = 0.15

    def __init__(self, beta: float = 2.0) -> None:
        super().__init__()
        self.beta = beta
        self._require_positive("beta")

    def factors(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        # −‖a − b‖² / 2 = [a, −‖a‖²/2, 1] · [b, 1, −‖b‖²/2], so one product does it all.
        return with_half_square(a, 0), with_half_square(b, 1)

    def squash(self, raw: Tensor) -> Tensor:
        return (raw / self.beta).exp()


def with_half_square(vectors: Tensor, place: int) -> Tensor:
    """Two more features for each vector: −‖v‖² / 2 at `place`, 0 or 1, and a one at the other."""
    half = -0.5 * (vectors * vectors).sum(dim=-1, keepdim=True)
    extra = [torch.ones_like(half), half] if place else [half, torch.ones_like(half)]
    return torch.cat([vectors, *extra], dim=-1)


class IndirectSim(MatchFeatures):
    """Bilinear similarity, σ(a M bᵀ + bias) (Eq. 4)."""

    def build(self, dim: int) -> None:
        # It starts as plain similarity: about 0.9 for a word with itself, and 0.05 for unrelated ones.
        self.transform = nn.Parameter(0.6 * torch.eye(dim))
        self.bias = nn.Parameter(torch.tensor(-3.0))

    def factors(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        return a @ self.transform, b

    def squash(self, raw: Tensor) -> Tensor:
        return (raw + self.bias).sigmoid()


class Concat(MatchFeatures):
    """A weighted sum of both vectors, σ(wᵀ[a ; b] + bias) (Eq. 5)."""

    def build(self, dim: int) -> None:
        self.weight = nn.Parameter(torch.randn(2, dim) / (2 * dim) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(()))

    def factors(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        of_a, of_b = a @ self.weight[0], b @ self.weight[1]
        return torch.stack([of_a, torch.ones_like(of_a)], dim=2), torch.stack(
            [torch.ones_like(of_b), of_b], dim=2
        )

    def squash(self, raw: Tensor) -> Tensor:
        return (raw + self.bias).sigmoid()


class Cosine(MatchFeatures):
    """The cosine, which compares phrases of different lengths fairly. Not in the paper."""

    symmetric = True
    matched_above = 0.4

    def factors(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        return unit(a), unit(b)

    def squash(self, raw: Tensor) -> Tensor:
        return raw


def unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(dim=-1, keepdim=True) + TINY_SQUARE).rsqrt()
