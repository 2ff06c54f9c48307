"""The base of our callbacks."""

from lightning.pytorch import Callback

_STEP_HOOKS = (
    "on_train_batch_start",
    "on_before_zero_grad",
    "on_before_backward",
    "on_after_backward",
    "on_before_optimizer_step",
    "on_train_batch_end",
)


class LeanCallback(Callback):
    """Costs a step nothing in the hooks that it leaves alone.

    Lightning wraps even an empty hook in its profiler, which adds up when a step takes milliseconds. It skips
    a hook that isn't callable.
    """

    def __init_subclass__(cls) -> None:
        for hook in _STEP_HOOKS:
            if getattr(cls, hook) is getattr(Callback, hook):
                setattr(cls, hook, None)
