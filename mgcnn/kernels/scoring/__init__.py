"""The CPU's fast way to score: whole models as kernels, tested against their PyTorch definitions.

`packing` lays out weights and memory with NumPy and runs the kernels, which are the modules beside it.
Nothing here imports torch, and Numba is imported only to compile.
"""

from typing import Any

import numpy as np

from mgcnn.kernels.scoring.packing.alignment import AlignmentModel
from mgcnn.kernels.scoring.packing.paper import PaperModel
from mgcnn.kernels.scoring.packing.weights import NotCovered, Weights

PackedModel = AlignmentModel | PaperModel


def pack_network(description: dict[str, Any], weights: dict[str, np.ndarray]) -> PackedModel | None:
    """The one place where scoring kernels attach. None unless a kernel knows every setting and weight."""
    for family in (AlignmentModel, PaperModel):
        try:
            return family(description, Weights(weights))
        except NotCovered:
            continue
    return None
