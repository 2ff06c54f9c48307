"""Leaving the process as a run found it."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.seed import isolate_rng
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from torch import distributed

_LEVELS = {
    # Lightning's tips are for those who write the training loop.
    "lightning.pytorch": logging.WARNING,
    "lightning.fabric": logging.WARNING,
    # These speak only when the user has asked for them.
    "lightning.pytorch.callbacks": logging.INFO,
    "lightning.pytorch.profilers": logging.INFO,
    "lightning.pytorch.tuner": logging.INFO,
}


@contextmanager
def isolated() -> Iterator[None]:
    """Undoes what seeding and Lightning do to the whole process, and quietens Lightning meanwhile."""
    with ExitStack() as undo:
        undo.callback(_restore_environment, dict(os.environ))
        generators = ExitStack()  # closed apart, because `isolate_rng` restores nothing after an exception
        generators.enter_context(isolate_rng())
        undo.callback(generators.close)
        undo.enter_context(torch.enable_grad())
        undo.callback(_restore_torch, *_torch_settings())
        if not _in_process_group():
            undo.callback(_leave_process_group)
        undo.enter_context(_quiet())
        yield


@contextmanager
def _quiet() -> Iterator[None]:
    ours, levels = logging.getLogger("mgcnn"), dict(_LEVELS)
    with ExitStack() as undo, warnings.catch_warnings():
        if not ours.hasHandlers():  # the caller has not set logging up, and still wants to see progress
            ours.addHandler(handler := logging.StreamHandler(sys.stderr))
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


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in before.items() if os.environ.get(name) != value})


def _torch_settings() -> tuple[int, bool, bool, bool]:
    return (
        torch.get_num_threads(),
        torch.backends.cudnn.benchmark,
        torch.are_deterministic_algorithms_enabled(),
        torch.is_deterministic_algorithms_warn_only_enabled(),
    )


def _restore_torch(threads: int, benchmark: bool, deterministic: bool, warn_only: bool) -> None:
    if (threads, benchmark, deterministic, warn_only) != _torch_settings():
        torch.set_num_threads(threads)
        torch.backends.cudnn.benchmark = benchmark
        torch.use_deterministic_algorithms(deterministic, warn_only=warn_only)


def _in_process_group() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def _leave_process_group() -> None:
    if _in_process_group():
        distributed.destroy_process_group()
