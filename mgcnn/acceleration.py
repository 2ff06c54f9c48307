"""The seam between the definitions in `mgcnn.nn` and the kernels that may stand in for them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

Operator = TypeVar("Operator", bound=Callable[..., Any])

# Filled by `mgcnn.kernels.training.attach`. A kernel returns NotImplemented for what it doesn't cover.
KERNELS: dict[Callable[..., Any], Callable[..., Any]] = {}

_enabled = ContextVar("enabled", default=True)


def replaceable(definition: Operator) -> Operator:
    """Marks a function for which a kernel may run instead. It must be called with positional arguments."""

    @wraps(definition)
    def operator(*arguments: Any) -> Any:
        result = KERNELS[operator](*arguments) if operator in KERNELS else NotImplemented
        return definition(*arguments) if result is NotImplemented else result

    return cast(Operator, operator)


@contextmanager
def disabled() -> Iterator[None]:
    """Run the plain PyTorch definitions."""
    token = _enabled.set(False)
    try:
        yield
    finally:
        _enabled.reset(token)


def enabled() -> bool:
    return _enabled.get()
