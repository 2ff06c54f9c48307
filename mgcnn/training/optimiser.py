"""AdamW's settings and its schedule."""

import math
from collections.abc import Iterable
from typing import Any

from lightning.pytorch import Trainer
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from mgcnn.errors import InputError

Group = dict[str, Any]

_WARM_UP = 0.05  # of all steps, in the linear schedule


class Schedule(LRScheduler):
    """Linear once it is aimed at a last step. Until then it leaves the rates as they are."""

    total_steps: int | None = None

    def aim(self, rates: list[float], step: int, total_steps: int | None) -> None:
        """Go on from `step`, with these peak rates for the optimiser's groups."""
        self.base_lrs, self.last_epoch, self.total_steps = list(rates), step, total_steps
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = group["initial_lr"] = rate
        self._last_lr = self.get_lr()
        for group, now in zip(self.optimizer.param_groups, self._last_lr, strict=True):
            group["lr"] = now

    def get_lr(self) -> list[float | Tensor]:
        if self.total_steps is None:
            return [group["lr"] for group in self.optimizer.param_groups]
        return [rate * linear_schedule(self.last_epoch, self.total_steps) for rate in self.base_lrs]


def linear_schedule(step: int, total: int) -> float:
    """The share of the learning rate that step `step`, counted from 0, uses."""
    warm_up = math.ceil(_WARM_UP * total)
    return max(0.0, min((step + 1) / warm_up, (total - step) / max(1, total - warm_up)))


def aim_schedule(trainer: Trainer, groups: list[Group], linear: bool) -> None:
    """While the finder of learning rates runs, its own scheduler stands in for ours, and is left alone."""
    for config in trainer.lr_scheduler_configs:
        if isinstance(config.scheduler, Schedule):
            if linear and not 0 < trainer.estimated_stepping_batches < math.inf:
                raise InputError("the linear schedule needs an end: set --trainer.max_epochs or max_steps.")
            end = int(trainer.estimated_stepping_batches) if linear else None
            config.scheduler.aim([group["lr"] for group in groups], trainer.global_step, end)


def parameter_groups(
    weights: Iterable[nn.Parameter], embedding: nn.Module, *, embedding_lr: float, **settings: Any
) -> list[Group]:
    """The word vectors have a rate of their own, and one-dimensional weights don't decay."""
    groups: list[Group] = [
        {"name": "words", "params": [], **settings, "lr": embedding_lr},
        {"name": "matrices", "params": [], **settings},
        {"name": "biases", "params": [], **settings, "weight_decay": 0.0},
    ]
    words = set(embedding.parameters())
    for weight in weights:
        groups[0 if weight in words else 1 if weight.ndim > 1 else 2]["params"].append(weight)
    return groups


def can_fuse(trainer: Trainer) -> bool | None:
    """None leaves the choice of an unfused implementation to torch."""
    # Under a gradient scaler, Lightning can't clip the gradients of a fused optimiser.
    clips_scaled = trainer.gradient_clip_val and "mixed" in trainer.precision
    return (trainer.strategy.root_device.type in ("cpu", "cuda") and not clips_scaled) or None


def override_saved(saved: list[Group], wanted: list[Group]) -> None:
    """A checkpoint would bring back its groups' settings, and the present ones must win."""
    if [len(group["params"]) for group in saved] != [len(group["params"]) for group in wanted]:
        raise InputError("a resumed run can't freeze or unfreeze weights. Start from its model with --init.")
    for old, new in zip(saved, wanted, strict=True):
        old.update(new | {"params": old["params"]})


def with_schedule(optimizer: Optimizer, linear: bool) -> Any:
    """What `configure_optimizers` returns. A constant rate costs a step nothing."""
    schedule = {"scheduler": Schedule(optimizer), "interval": "step" if linear else "epoch"}
    return {"optimizer": optimizer, "lr_scheduler": schedule}
