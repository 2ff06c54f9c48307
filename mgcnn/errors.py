"""The one exception that stands for a user's mistake."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, folder or setting is wrong. The message names it and says how to mend it."""


@contextmanager
def explained(message: str | Callable[[Exception], str], *kinds: type[Exception]) -> Iterator[None]:
    """A library's failure becomes an `InputError`. Without `kinds` any does, as few have one base class."""
    caught = kinds or (Exception,)
    try:
        yield
    except InputError:
        raise
    except caught as error:
        raise InputError(message if isinstance(message, str) else message(error)) from error
