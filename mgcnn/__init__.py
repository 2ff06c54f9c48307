"""Small, fast models for pairs of texts."""

from typing import TYPE_CHECKING, Any

from mgcnn.errors import InputError

if TYPE_CHECKING:
    from mgcnn.inference.matcher import Matcher

__version__ = "0.1.0"
__all__ = ["InputError", "Matcher"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `mgcnn --help` answers without loading torch.
    if name == "Matcher":
        from mgcnn.inference.matcher import Matcher

        return Matcher
    raise AttributeError(f"module 'mgcnn' has no attribute {name!r}")
