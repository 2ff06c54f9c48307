"""Ctrl-C and SIGTERM, and the other way in which a run ends early."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lightning.pytorch import Trainer

from mgcnn.training import compat


class Interrupted(BaseException):
    """Not a KeyboardInterrupt, which Lightning answers by killing the other ranks."""

    checkpoint: str | None = None  # to go on from

    def __init__(self, number: int) -> None:
        super().__init__(signal.Signals(number).name)
        self.status = 128 + number

    def as_builtin(self) -> BaseException:
        """What Python code expects of this signal."""
        return KeyboardInterrupt() if self.status == 128 + signal.SIGINT else SystemExit(self.status)


class Diverged(Exception):
    """The weights or the outputs are no longer finite. Every rank raises it at the same step."""

    checkpoint: str | None = None


@dataclass
class Interrupts:
    """While `deferred`, a signal only sets `pending`, for training to stop where it can be resumed."""

    checkpoint: str | None = None  # the latest good one
    deferred: bool = False
    pending: int = 0

    @contextmanager
    def handled(self, trainer: Trainer) -> Iterator["Interrupts"]:
        compat.leave_signals_alone(trainer)
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        previous = {number: signal.signal(number, self._receive) for number in numbers}
        try:
            yield self
        except (Interrupted, Diverged) as stop:
            stop.checkpoint = self.checkpoint
            raise
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _receive(self, number: int, _frame: object) -> None:
        if not self.pending:
            self.pending, self._since = number, time.monotonic()
            if not self.deferred:
                raise Interrupted(number)
        # Launchers pass signals on, so one press can arrive twice. A later press means "now".
        elif number == signal.SIGINT and time.monotonic() - self._since > 1:
            raise Interrupted(number)
