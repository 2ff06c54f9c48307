"""From a device's name to a torch device that works. torch is imported on first use."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from mgcnn.errors import InputError

if TYPE_CHECKING:
    import torch


def usable_device(name: str | torch.device) -> torch.device:
    import torch

    try:
        # Allocating succeeds on a card that this build of torch has no kernels for, so run one and wait.
        probe = torch.ones(1, device=name) + 1
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0][:100]
        raise InputError(
            f"cannot use the device {str(name)!r} ({reason}). Use cpu, or name a GPU such as cuda:0 and "
            "install a build of PyTorch that supports it."
        ) from error
    return probe.device


def cpu_threads() -> int:
    """As many as torch uses, or else would."""
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
