"""A module's settings as plain values, which is how `hparams`, loggers and checkpoints hold them."""

import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from mgcnn.errors import InputError
from mgcnn.inference.assembly import assemble_part, describe_part
from mgcnn.nn.part import Part


def described(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Parts become a `class_path` and `init_args`. Other objects would need pickle, and are left out."""
    plain = {}
    for name, value in settings.items():
        with suppress(TypeError):
            plain[name] = json.loads(json.dumps(value, default=_plain))
    return plain


def as_part(value: Any) -> Any:
    """A part, from itself or from what `described` made of it."""
    return assemble_part({"init_args": {}, **value}, trust_code=True) if isinstance(value, Mapping) else value


def at_least(least: float, **settings: float) -> None:
    for name, value in settings.items():
        if not least <= value < math.inf:
            raise InputError(f"`model.{name}` must be at least {least}, not {value}.")


def _plain(value: Any) -> Any:
    """Paths and NumPy's numbers too. `os.fspath` raises `TypeError` for anything else."""
    if isinstance(value, Part):
        return describe_part(value)
    return value.item() if isinstance(value, np.generic) else os.fspath(value)
