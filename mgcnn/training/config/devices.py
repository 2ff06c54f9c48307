"""Which devices train, and who starts their processes."""

import os
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from mgcnn.errors import InputError
from mgcnn.training import compat


def follow_torchrun(settings: Any) -> None:
    """torchrun has started the processes, so it knows their number."""
    if TorchElasticEnvironment.detect():
        per_node = int(os.environ["LOCAL_WORLD_SIZE"])
        settings.num_nodes = int(os.environ["WORLD_SIZE"]) // per_node
        if settings.devices in (1, "auto"):
            settings.devices = per_node


def for_this_machine(settings: Any) -> dict[str, Any]:
    """The trainer's arguments that differ from `settings` here. A checkpoint doesn't keep them."""
    arguments: dict[str, Any] = {}
    if settings.accelerator == "auto":  # Lightning would also choose Apple's MPS, which is untested
        arguments["accelerator"] = "cuda" if torch.cuda.is_available() else "cpu"
    plugins = as_list(settings.plugins)
    if any(isinstance(plugin, ClusterEnvironment) for plugin in plugins):
        return arguments
    tasks = _slurm_tasks()
    if tasks == 1 and settings.num_nodes == 1:  # Lightning would wait for SLURM to start any others
        arguments["plugins"] = [*plugins, LightningEnvironment()]
    elif tasks > 1 and "SLURM_NTASKS_PER_NODE" not in os.environ:
        raise InputError(
            f"SLURM has {tasks} tasks but no number for each node. Ask it for --nodes and --ntasks-per-node "
            "(one task a GPU) in place of --ntasks, or for one task with --ntasks=1."
        )
    return arguments


def check_processes(trainer: Trainer) -> None:
    if compat.spawns_or_forks(trainer):
        raise InputError("strategies that spawn or fork lose the run's state. Use --trainer.strategy ddp.")
    tasks, processes = _slurm_tasks(), trainer.num_nodes * trainer.num_devices
    if tasks and tasks != processes and (tasks > 1 or trainer.num_nodes > 1):
        raise InputError(
            f"SLURM has {tasks} tasks, but the settings ask for {processes} processes. Add --config ddp, and "
            "make --trainer.num_nodes and --trainer.devices equal SLURM's --nodes and --ntasks-per-node."
        )


def launches_others(trainer: Trainer) -> bool:
    """Whether Lightning would start other processes, by running this program again."""
    environment = getattr(trainer.strategy, "cluster_environment", None)
    return bool(trainer.num_devices > 1 and environment and not environment.creates_processes_externally)


def as_list(setting: Any) -> list[Any]:
    """The trainer takes one, several or none of its plugins, callbacks and loggers."""
    return list(setting) if isinstance(setting, list | tuple) else [setting] if setting else []


def _slurm_tasks() -> int:
    """0 unless SLURM is what starts the processes."""
    slurm = SLURMEnvironment.detect() and not TorchElasticEnvironment.detect()
    return int(os.environ["SLURM_NTASKS"]) if slurm else 0
