"""What all swappable parts share."""

import inspect
from typing import Any

from torch import nn

from mgcnn.errors import InputError


class Part(nn.Module):
    """A piece of the network that one line of YAML replaces.

    The constructor takes only settings, as plain values, and keeps each in an attribute of the same
    name: that is how a model folder records them. Parameters are made later, in `build`, when the
    network knows the sizes.
    """

    def __init__(self) -> None:
        super().__init__()

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def _require_positive(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if min(value if isinstance(value, list) else [value], default=0) <= 0:
                raise InputError(f"{type(self).__name__}: {name} must be above 0, but is {value}.")

    def _require_share(self, name: str) -> None:
        if not 0 <= (value := getattr(self, name)) < 1:
            raise InputError(f"{type(self).__name__}: {name} must be at least 0 and below 1, but is {value}.")
