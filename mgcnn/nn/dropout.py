"""Dropout on many values."""

from torch import Tensor
from torch.nn import functional as F

from mgcnn.acceleration import replaceable


@replaceable
def dropout(values: Tensor, share: float, training: bool) -> Tensor:
    return F.dropout(values, share, training)
