"""Which devices train, and who starts their processes."""

import os
from typing import Any

import torch
from jsonargparse import Namespace
from lightning.pytorch import Trainer
from lightning.pytorch.plugins import environments

from mgcnn.devices import usable_device
from mgcnn.errors import InputError
from mgcnn.training import compat


def follow_torchrun(settings: Namespace) -> None:
    """torchrun has started the processes, so it knows their number."""
    if environments.TorchElasticEnvironment.detect():
        per_node = int(os.environ["LOCAL_WORLD_SIZE"])
        settings.num_nodes = int(os.environ["WORLD_SIZE"]) // per_node
        if settings.devices in (1, "auto"):
            settings.devices = per_node


def placed_trainer(settings: Namespace) -> Trainer:
    """The trainer for this machine, once its device and its number of processes are known to work."""
    if settings.accelerator == "auto":  # Lightning would also choose Apple's MPS, which is untested
        settings.accelerator = "cuda" if torch.cuda.is_available() else "cpu"
    plugins, tasks = as_list(settings.plugins), 0
    has_cluster = any(isinstance(plugin, environments.ClusterEnvironment) for plugin in plugins)
    by_torchrun = environments.TorchElasticEnvironment.detect()
    if environments.SLURMEnvironment.detect() and not (has_cluster or by_torchrun):
        tasks = int(os.environ["SLURM_NTASKS"])
    if tasks == 1 and settings.num_nodes == 1:  # Lightning would wait for SLURM to start any others
        settings.plugins, tasks = [*plugins, environments.LightningEnvironment()], 0
    mismatch = InputError(
        f"SLURM has {tasks} tasks, which the settings don't match. Ask it for --nodes and --ntasks-per-node "
        "(one task a GPU), give `trainer.num_nodes` and `trainer.devices` the same numbers, and add the "
        "overlay ddp."
    )
    if tasks > 1 and "SLURM_NTASKS_PER_NODE" not in os.environ:
        raise mismatch
    trainer = Trainer(**vars(settings))
    if tasks and tasks != trainer.num_nodes * trainer.num_devices:
        raise mismatch
    if compat.spawns_or_forks(trainer):
        raise InputError("strategies that spawn or fork lose the run's state. Set `trainer.strategy` to ddp.")
    usable_device(str(trainer.strategy.root_device))
    return trainer


def launches_others(trainer: Trainer) -> bool:
    """Whether Lightning would start other processes, by running this program again."""
    environment = getattr(trainer.strategy, "cluster_environment", None)
    return bool(trainer.num_devices > 1 and environment and not environment.creates_processes_externally)


def as_list(setting: Any) -> list[Any]:
    """The trainer takes one, several or none of its plugins and callbacks."""
    return list(setting) if isinstance(setting, list | tuple) else [setting] if setting else []
