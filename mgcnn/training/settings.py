"""A module's settings as plain values, which is how `hparams`, loggers and checkpoints hold them."""

import math
import os
from collections.abc import Mapping
from typing import Any

from mgcnn.errors import InputError
from mgcnn.inference.assembly import assemble_part, describe_part
from mgcnn.nn.part import Part


def described(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Parts become a `class_path` and `init_args`. Other objects would need pickle, and are left out."""
    plain = {}
    for name, value in settings.items():
        try:
            plain[name] = _plain(value)
        except TypeError:
            continue
    return plain


def as_part(value: Any) -> Any:
    """A part, from itself or from what `described` made of it."""
    return assemble_part({"init_args": {}, **value}, trust_code=True) if isinstance(value, Mapping) else value


def at_least(least: float, **settings: float) -> None:
    for name, value in settings.items():
        if not least <= value < math.inf:
            raise InputError(f"--model.{name} must be at least {least}, not {value}.")


def _plain(value: Any) -> Any:
    if isinstance(value, Part):
        return _plain(describe_part(value))
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:  # NumPy's numbers
        return value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise TypeError(value)
