"""Small, fast models for pairs of texts."""

import importlib
from typing import TYPE_CHECKING, Any

from mgcnn.errors import InputError

if TYPE_CHECKING:
    from mgcnn.inference.matcher import Matcher
    from mgcnn.records.api import dedupe, link
    from mgcnn.records.index import Index
    from mgcnn.training.api import fit

__version__ = "0.1.0"
__all__ = ["Index", "InputError", "Matcher", "dedupe", "fit", "link"]

# Imported on first use, so that scoring never loads the trainer and `mgcnn --help` answers at once.
_HOMES = {
    "Index": "mgcnn.records.index",
    "Matcher": "mgcnn.inference.matcher",
    "dedupe": "mgcnn.records.api",
    "fit": "mgcnn.training.api",
    "link": "mgcnn.records.api",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    if name == "nn":
        return importlib.import_module("mgcnn.nn")
    raise AttributeError(f"module 'mgcnn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
