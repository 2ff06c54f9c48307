"""Kernels for the steps that PyTorch does slowly on a CPU at these sizes, with their gradients."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from mgcnn import acceleration
from mgcnn.kernels.training import operators
from mgcnn.nn import embedding, heads, network, pooling
from mgcnn.nn.association import pool_features
from mgcnn.nn.dropout import dropout as plain_dropout
from mgcnn.nn.exact import overlaps

# Each kernel stands in for one step, so a user's own part costs the speed of that part alone.
_KERNELS: dict[Callable[..., Any], Callable[..., Any]] = {
    plain_dropout: operators.dropout,
    embedding.look_up: operators.look_up,
    network.encode: operators.encode,
    network.encode_pairs: operators.encode_pairs,
    network.pair_logits: operators.pair_logits,
    network.pool_matches: operators.pool_matches,
    pooling.grid_pool_matches: partial(operators.select_matches, grid=True),
    pooling.phrase_pool_matches: partial(operators.select_matches, grid=False),
    pool_features: operators.pool_features,
    overlaps: operators.overlaps,
    heads.convolve_and_pool: operators.convolve_and_pool,
}


def attach() -> None:
    acceleration.KERNELS.update({step: _on_cpu(kernel) for step, kernel in _KERNELS.items()})


def _on_cpu(kernel: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(first: Any, *rest: Any) -> Any:
        applies = not torch.compiler.is_compiling() and acceleration.enabled() and first.device.type == "cpu"
        return kernel(first, *rest) if applies else NotImplemented

    return guarded
