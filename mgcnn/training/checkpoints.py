"""Lightning's checkpoints, made whole, safe to read, and exact about where training stood."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins import TorchCheckpointIO
from torch import Tensor

from mgcnn.errors import InputError
from mgcnn.training import compat

log = logging.getLogger(__name__)

Checkpoint = dict[str, Any]

FORMAT_VERSION = 2
KEY = "mgcnn"  # our section of a checkpoint; it holds only tensors and plain values


def read_checkpoint(path: str | Path) -> Checkpoint:
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder, not a checkpoint. To start from a saved model, use --init.")
    try:
        checkpoint = TorchCheckpointIO().load_checkpoint(path, weights_only=True)
        checkpoint[KEY]["format_version"]
    except FileNotFoundError as error:
        raise InputError(
            f"there is no checkpoint at {path}. Each run keeps one under mlruns/checkpoints/."
        ) from error
    except Exception as error:  # torch raises many kinds for a damaged file
        raise InputError(f"{path} is damaged, or is not a checkpoint that mgcnn wrote.") from error
    upgrade(checkpoint, str(path))
    return checkpoint


def upgrade(checkpoint: Checkpoint, name: str = "the checkpoint") -> None:
    """Bring a checkpoint to the present format, in place."""
    if KEY not in checkpoint:
        raise InputError(f"{name} was not written by one of mgcnn's modules.")
    ours, weights = checkpoint[KEY], checkpoint.get("state_dict", {})
    if ours["format_version"] > FORMAT_VERSION:
        raise InputError(f"{name} has checkpoint format {ours['format_version']}, which needs a newer mgcnn.")
    if ours["format_version"] == 1 and (average := ours["average"]):  # it had the two the other way round
        trained = {key: weights[key] for key in average["means"]}
        weights.update(average["means"])
        ours["average"] = {"trained": trained, "updates": average["updates"]}
    ours["format_version"] = FORMAT_VERSION


def tokenizer(checkpoint: Checkpoint) -> bytes:
    return checkpoint[KEY]["tokenizer"].cpu().numpy().tobytes()


def check_shapes(checkpoint: Checkpoint, weights: dict[str, Tensor]) -> None:
    saved, ours = (
        {name: weight.shape for name, weight in state.items()}
        for state in (checkpoint["state_dict"], weights)
    )
    if saved != ours:
        part = min(name for name, _ in saved.items() ^ ours.items())
        raise InputError(
            f"the checkpoint holds a different model from the one configured (see {part}). "
            "Give --ckpt_path alone to go on with its own settings."
        )


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning drafts in the system's temporary folder, and a move from another file system isn't atomic."""

    def save_checkpoint(self, checkpoint: Checkpoint, path: str | Path, storage_options: Any = None) -> None:
        if "://" in str(path):  # a bucket shows a file only once it is whole
            super().save_checkpoint(checkpoint, path, storage_options)
            return
        draft = Path(f"{path}.draft")
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            torch.save(checkpoint, draft)
            draft.replace(path)
        except (OSError, RuntimeError) as error:  # torch's writer reports a full disk as the latter
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"cannot write the checkpoint {path} ({reason}). Free some space, or run from a folder that "
                "can be written."
            ) from error
        finally:
            with suppress(OSError):
                draft.unlink()


def position(trainer: Trainer) -> dict[str, int] | None:
    """The next batch to train on, whichever hook asks. None before training has begun."""
    begun, batch = compat.progress(trainer)
    if not begun or trainer.train_dataloader is None:
        return None
    epoch, batch = (begun, 0) if batch >= trainer.num_training_batches else (begun - 1, batch)
    return {"epoch": epoch, "batch": batch, "batches": len(trainer.train_dataloader)}


def rewind(checkpoint: Checkpoint, trainer: Trainer) -> tuple[int, int]:
    """Make the checkpoint go on just before its next batch, and return that epoch and batch."""
    saved = checkpoint[KEY]["position"]
    if saved is None:
        return 0, 0
    epoch, batch = saved["epoch"], saved["batch"]
    if batch and (batches := len(compat.training_loader(trainer))) != saved["batches"]:
        log.warning(
            "An epoch had %d steps and now has %d, so epoch %d starts again.",
            saved["batches"],
            batches,
            epoch + 1,
        )
        batch = 0
    compat.set_progress(checkpoint, epoch, batch)
    return epoch, batch
