"""AdamW's settings and its schedule."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from lightning.pytorch import Trainer
from torch import nn
from torch.optim import AdamW
from torch.optim.lr_scheduler import LambdaLR

from mgcnn.errors import InputError

Group = dict[str, Any]

_WARM_UP = 0.05  # of all steps, in the linear schedule


class Schedule(LambdaLR):
    """Ours, and not that of a subclass or of the finder of learning rates."""


def parameter_groups(weights: Mapping[str, nn.Parameter], settings: Any, trainer: Trainer) -> list[Group]:
    """The word vectors have a rate of their own, and one-dimensional weights don't decay."""
    # Under a gradient scaler, Lightning can't clip the gradients of a fused optimiser.
    clips_scaled = trainer.gradient_clip_val and "mixed" in trainer.precision
    can_fuse = trainer.strategy.root_device.type in ("cpu", "cuda") and not clips_scaled
    common = {"lr": settings.lr, "weight_decay": settings.weight_decay, "fused": can_fuse or None}
    words_lr = settings.lr if settings.embedding_lr is None else settings.embedding_lr
    words = {"name": "words", "params": [], **common, "lr": words_lr, "eps": settings.embedding_eps}
    matrices = {"name": "matrices", "params": [], **common}
    biases = {"name": "biases", "params": [], **common, "weight_decay": 0.0}
    encoder = {"name": "encoder", "params": [], **common, "lr": settings.encoder_lr, "weight_decay": 0.0}
    for name, weight in weights.items():
        if settings.encoder_lr is not None and name.startswith(("network.encoder.", "network.text.encoder.")):
            encoder["params"].append(weight)
            continue
        is_words = name.startswith(("network.embedding.", "network.text.embedding."))
        (words if is_words else matrices if weight.ndim > 1 else biases)["params"].append(weight)
    return [words, matrices, biases, encoder] if encoder["params"] else [words, matrices, biases]


def adamw(groups: list[Group], schedule: str) -> Any:
    """What `configure_optimizers` returns. `restart_schedule` gives a schedule its shape."""
    optimizer = AdamW(groups, fused=groups[0]["fused"])
    if schedule == "constant":
        return optimizer
    return [optimizer], [{"scheduler": Schedule(optimizer, lambda _: 1.0), "interval": "step"}]


def restart_schedule(trainer: Trainer, groups: list[Group]) -> None:
    """Go on from the present step, with the rates of `groups` as the peaks."""
    if not all(isinstance(config.scheduler, Schedule) for config in trainer.lr_scheduler_configs):
        return
    optimizer, rates = trainer.optimizers[0], {group["name"]: group["lr"] for group in groups}
    for group in optimizer.param_groups:
        group["lr"] = group["initial_lr"] = rates.get(group.get("name"), group["lr"])
    for config in trainer.lr_scheduler_configs:
        if not 0 < (total := trainer.estimated_stepping_batches) < math.inf:
            raise InputError("the linear schedule needs an end. Set `trainer.max_epochs`.")
        share = partial(linear_schedule, total=int(total))
        config.scheduler = Schedule(optimizer, share, last_epoch=trainer.global_step - 1)


def linear_schedule(step: int, total: int) -> float:
    """The share of the learning rate that step `step`, counted from 0, uses."""
    warm_up = math.ceil(_WARM_UP * total)
    return max(0.0, min((step + 1) / warm_up, (total - step) / max(1, total - warm_up)))


def override_saved(checkpoint: dict[str, Any], wanted: list[Group]) -> None:
    """A checkpoint would bring back its own rates and schedule, and the present ones must win."""
    checkpoint["lr_schedulers"] = []
    for state in checkpoint.get("optimizer_states", []):
        saved = state["param_groups"]
        if [len(group["params"]) for group in saved] != [len(group["params"]) for group in wanted]:
            raise InputError("a resumed run can't freeze or unfreeze weights. Give its model as `init`.")
        for old, new in zip(saved, wanted, strict=True):
            old.update(new | {"params": old["params"]})
