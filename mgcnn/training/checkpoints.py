"""Lightning's checkpoints, written whole and safe to read."""

from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins import TorchCheckpointIO
from torch import Tensor

from mgcnn.errors import InputError
from mgcnn.files.folders import draft_beside
from mgcnn.task import Task
from mgcnn.training.start import Start, known_vocabulary

Checkpoint = dict[str, Any]

FORMAT_VERSION = 2
KEY = "mgcnn"  # our section of a checkpoint; it holds only tensors and plain values
_OTHER_MODEL = (
    "the checkpoint holds a different model from the one configured (see {}). "
    "Give `ckpt_path` alone to go on with its own settings."
)


def read_checkpoint(path: str | Path) -> Checkpoint:
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder, not a checkpoint. To start from a saved model, use `init`.")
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


def saved_config(path: str | Path) -> dict[str, Any]:
    """That of the fit that wrote a checkpoint. A user's own trainer saves none."""
    return read_checkpoint(path)[KEY].get("config", {})


def start_of(checkpoint: Checkpoint, settings: Any) -> Start:
    ours = checkpoint[KEY]
    if ("task" in ours) != ("head" in settings):
        raise InputError(_OTHER_MODEL.format("its task"))
    proto = ours["tokenizer"].cpu().numpy().tobytes()
    vocabulary = known_vocabulary(proto, ours["tuned_rows"], ours.get("transformer"), settings.max_tokens)
    task = Task.from_dict(ours["task"]) if "task" in ours else None
    return Start(vocabulary, task, ours.get("built_in", {}))


def check_task(trained: Task | None, data: Any, fitting: bool) -> None:
    """Training needs the very same labels, and measuring only the same kind."""
    if trained and (trained != data.task if fitting else trained.kind != data.task.kind):
        raise InputError(
            f"the model was trained for {trained}, but the data is {data.task}. "
            "To adapt it to other data, give its folder as `init`."
        )


def check_shapes(checkpoint: Checkpoint, weights: dict[str, Tensor]) -> None:
    saved, ours = (
        {name: weight.shape for name, weight in state.items()}
        for state in (checkpoint["state_dict"], weights)
    )
    if saved != ours:
        raise InputError(_OTHER_MODEL.format(min(name for name, _ in saved.items() ^ ours.items())))


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning drafts in the system's temporary folder, and a move from another file system isn't atomic."""

    def save_checkpoint(self, checkpoint: Checkpoint, path: str | Path, storage_options: Any = None) -> None:
        if "://" in str(path):  # a bucket shows a file only once it is whole
            super().save_checkpoint(checkpoint, path, storage_options)
            return
        try:
            with draft_beside(Path(path)) as folder:
                torch.save(checkpoint, folder / "draft")
                (folder / "draft").replace(path)
        except (OSError, RuntimeError) as error:  # torch's writer reports a full disk as the latter
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"cannot write the checkpoint {path} ({reason}). Free some space, or run from a folder that "
                "can be written."
            ) from error
