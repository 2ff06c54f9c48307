"""Starting from a saved model's weights."""

import logging
from typing import Any

from torch import nn

from mgcnn.errors import InputError
from mgcnn.inference.assembly import describe
from mgcnn.nn.network import Network, TextEncoder

log = logging.getLogger(__name__)


def text_encoder_of(network: Network | TextEncoder) -> TextEncoder:
    return network.text if isinstance(network, Network) else network


def copy_weights(
    source: Network | TextEncoder, target: Network | TextEncoder, folder: str, same_task: bool
) -> None:
    """The text encoder must fit. Any other part that doesn't is named, and starts afresh."""
    theirs, ours = _encoder_summary(source), _encoder_summary(target)
    if theirs != ours:
        raise InputError(
            f"--init {folder} holds {theirs}, but this config asks for {ours}. Set --model.encoder and "
            "--model.dim as they were for that model, for instance with the same encoder overlay."
        )
    text_encoder_of(target).load_state_dict(text_encoder_of(source).state_dict())
    if not (isinstance(source, Network) and isinstance(target, Network)):
        log.info("Starting from the tokenizer, word vectors and encoder of %s.", folder)
        return

    parts = [name for name in ("match", "pooling", "channels") if not _copy_part(source, target, name)]
    # A head's weights mean nothing for other inputs or other labels.
    if (
        parts
        or not same_task
        or source.symmetric != target.symmetric
        or not _copy_part(source, target, "head")
    ):
        parts.append("head")
    if parts:
        log.warning(
            "Starting from %s, which has no weights that suit the %s.", folder, " or the ".join(parts)
        )
    else:
        log.info("Starting from the tokenizer and all weights of %s.", folder)


def _encoder_summary(network: Network | TextEncoder) -> str:
    text = describe(network)["text"]
    settings = text["encoder"]["init_args"]
    listed = ", ".join(f"{name}={value}" for name, value in settings.items() if name != "dropout")
    return f"{text['encoder']['class_path']}({listed}) with dim {text['dim']}"


def _copy_part(source: Network, target: Network, name: str) -> bool:
    theirs, ours = getattr(source, name), getattr(target, name)
    if _layout(theirs) != _layout(ours):
        return False
    if ours is not None:
        ours.load_state_dict(theirs.state_dict())
    return True


def _layout(part: nn.Module | None) -> Any:
    if part is None:
        return None
    shapes = {name: weight.shape for name, weight in part.state_dict().items()}
    return [type(module) for module in part.modules()], shapes
