"""The CPU's fast way to score: whole models as kernels, tested against their PyTorch definitions.

NumPy lays out the weights for the passes in `forward`. Only scoring needs `pieces` and `whole`.
Nothing here imports torch, and Numba is imported only to compile.
"""

from typing import Any

import numpy as np

from mgcnn.kernels.scoring.alignment import AlignmentModel
from mgcnn.kernels.scoring.idioms import pack_idioms
from mgcnn.kernels.scoring.model import PackedModel
from mgcnn.kernels.scoring.paper import PaperModel
from mgcnn.kernels.scoring.weights import NotCovered, Weights


def pack_network(description: dict[str, Any], weights: dict[str, np.ndarray]) -> PackedModel | None:
    """The one place where scoring kernels attach. None unless a kernel knows every setting and weight."""
    for family in (AlignmentModel, PaperModel):
        try:
            if "idioms" in description:
                return pack_idioms(family, description, Weights(weights))
            return family(description, Weights(weights))
        except NotCovered:
            continue
    return None
