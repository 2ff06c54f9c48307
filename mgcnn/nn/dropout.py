"""Dropout. PyTorch's own spends some 20 ns on each value on a CPU."""

import torch
from torch import Tensor
from torch.nn import functional as F

from mgcnn.nn import fast


def dropout(values: Tensor, share: float, training: bool) -> Tensor:
    if not (training and share and fast.applies(values)):
        return F.dropout(values, share, training)
    # One draw of 64 bits decides four values.
    draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: values.numel()].view(values.shape) >= int(share * 2**16) - 2**15
    return values * kept.to(values.dtype).div_(1 - share)
