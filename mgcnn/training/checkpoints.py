"""Lightning's checkpoints, made whole, safe to read, and exact about where training stood."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins import TorchCheckpointIO

from mgcnn.errors import InputError

log = logging.getLogger(__name__)

Checkpoint = dict[str, Any]

FORMAT_VERSION = 1
KEY = "mgcnn"  # our section of a checkpoint; it holds only tensors and plain values


def read_checkpoint(path: str | Path) -> Checkpoint:
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder, not a checkpoint. To start from a saved model, use --init.")
    if not Path(path).is_file():
        raise InputError(f"there is no checkpoint at {path}. Each run keeps one under mlruns/checkpoints/.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        version = checkpoint[KEY]["format_version"]
    except Exception as error:  # torch raises many kinds for a damaged file
        raise InputError(f"{path} is damaged, or is not a checkpoint that `mgcnn fit` wrote.") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has checkpoint format {version}, which needs a newer mgcnn.")
    return checkpoint


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning drafts in the system's temporary folder, and a move from another file system isn't atomic."""

    def save_checkpoint(self, checkpoint: Checkpoint, path: str | Path, storage_options: Any = None) -> None:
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


def position(trainer: Trainer) -> dict[str, int]:
    """The next batch to train on, whichever hook asks."""
    epoch = trainer.fit_loop.epoch_progress.current.ready - 1
    batch = trainer.fit_loop.epoch_loop.batch_progress.state_dict()["current"]["processed"]
    if batch >= trainer.num_training_batches:
        epoch, batch = epoch + 1, 0
    return {"epoch": epoch, "batch": batch, "batches": len(trainer.train_dataloader)}  # type: ignore[arg-type]


def rewind(checkpoint: Checkpoint, batches: int) -> tuple[int, int]:
    """Set the checkpoint's loop counters to just before its next batch, and return that epoch and batch.

    Lightning infers where to go on from the hook in which the counters were saved, and from some hooks it
    skips or repeats a validation. This is the one state that means the same at every position.
    """
    saved = checkpoint[KEY]["position"]
    epoch, batch = saved["epoch"], saved["batch"]
    if batch and batches != saved["batches"]:
        log.warning(
            "An epoch had %d steps and now has %d, so epoch %d starts again.",
            saved["batches"],
            batches,
            epoch + 1,
        )
        batch = 0
    loop = checkpoint["loops"]["fit_loop"]
    begun = {"ready": epoch + 1, "started": epoch + 1, "processed": epoch, "completed": epoch}
    loop["epoch_progress"] = {"total": begun, "current": begun}
    loop["epoch_loop.batch_progress"] = {
        "total": dict.fromkeys(begun, loop["epoch_loop.batch_progress"]["total"]["processed"]),
        "current": dict.fromkeys(begun, batch),
        "is_last_batch": False,
    }
    del loop["epoch_loop.val_loop.batch_progress"]
    return epoch, batch
