"""Leaving the process as a fit found it."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest import mock

import torch
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.seed import isolate_rng
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from torch import distributed

# Lightning's tips are for those who write the training loop. The second row speaks only when asked to.
_LEVELS = dict.fromkeys(["lightning.pytorch", "lightning.fabric"], logging.WARNING) | dict.fromkeys(
    ["lightning.pytorch.callbacks", "lightning.pytorch.profilers", "lightning.pytorch.tuner"], logging.INFO
)


@contextmanager
def isolated() -> Iterator[None]:
    """Undoes what seeding and Lightning do to the whole process, and quietens Lightning meanwhile."""
    with mock.patch.dict(os.environ), torch.enable_grad(), warnings.catch_warnings(), ExitStack() as undo:
        generators = ExitStack()  # closed apart, because `isolate_rng` restores nothing after an exception
        generators.enter_context(isolate_rng())
        undo.callback(generators.close)
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
        undo.callback(torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode())
        if distributed.is_available() and not distributed.is_initialized():
            undo.callback(lambda: distributed.is_initialized() and distributed.destroy_process_group())

        ours, levels = logging.getLogger("mgcnn"), dict(_LEVELS)
        if not ours.hasHandlers():  # the caller has not set logging up, and still wants to see progress
            ours.addHandler(handler := logging.StreamHandler())
            undo.callback(ours.removeHandler, handler)
            levels["mgcnn"] = ours.level or logging.INFO
        if rank_zero_only.rank != 0:  # type: ignore[attr-defined]  # one rank's account is enough
            levels["mgcnn"] = logging.ERROR
        for name, level in levels.items():
            logger = logging.getLogger(name)
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(level)
        warnings.filterwarnings("ignore", category=PossibleUserWarning)
        warnings.filterwarnings("ignore", category=FutureWarning, module="lightning")  # its own use of torch
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="lightning|mlflow|mgcnn")
        # DDP minds even the stride of a dimension of size one, such as a convolution's only input channel.
        warnings.filterwarnings("ignore", "Grad strides do not match bucket view strides")
        yield
