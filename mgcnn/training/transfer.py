"""Starting from a saved model's weights."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgcnn.errors import InputError
from mgcnn.inference.assembly import describe
from mgcnn.inference.stored import TorchModel
from mgcnn.nn.network import Network, TextEncoder
from mgcnn.vocabulary.building import count_tokens
from mgcnn.vocabulary.pieces import RESERVED, ModelProto, scored_pieces, with_pieces
from mgcnn.vocabulary.tokenizer import Tokenizer
from mgcnn.vocabulary.vectors import LENGTH

log = logging.getLogger(__name__)


def text_encoder_of(network: Network | TextEncoder) -> TextEncoder:
    return network.text if isinstance(network, Network) else network


@torch.no_grad()
def suited_to_texts(start: TorchModel, texts: Callable[[], Iterable[str]], tuned_rows: int) -> TorchModel:
    """A pretrained encoder whose trained rows are those of the commonest tokens in `texts`.

    Only the first rows of a table are trained, so the pieces are renumbered. Texts are cut up and encoded
    as before. What was learned joins the starting vectors, so that weight decay doesn't undo it.
    A whole matcher is returned as it is.
    """
    if not isinstance(text := start.network, TextEncoder):
        return start
    tuned_rows = min(max(tuned_rows, RESERVED), text.vocab_size)
    counts = count_tokens(start.tokenizer, texts())[RESERVED:]
    commonest, rest = np.split(np.argsort(-counts, kind="stable"), [tuned_rows - RESERVED])
    order = np.concatenate([np.sort(commonest), np.sort(rest)])
    model = ModelProto.FromString(start.tokenizer.proto)
    pieces = list(scored_pieces(model).items())
    tokenizer = Tokenizer(with_pieces(model, (pieces[old] for old in order)), start.tokenizer.max_tokens)

    rows = torch.from_numpy(np.concatenate([np.arange(RESERVED), RESERVED + order]))
    embedding = text.embedding
    embedding.start, embedding.kinds = embedding.table()[rows], embedding.kinds[rows]
    embedding.delta, text.tuned_rows = nn.Parameter(torch.zeros(tuned_rows, text.dim)), tuned_rows
    return replace(start, tokenizer=tokenizer)


def copy_weights(
    source: Network | TextEncoder, target: Network | TextEncoder, folder: str, same_task: bool
) -> None:
    """The text encoder must fit. Any other part that doesn't is named, and starts afresh."""
    theirs, ours = _encoder_summary(source), _encoder_summary(target)
    if theirs != ours:
        raise InputError(
            f"`init` {folder} holds {theirs}, but this config asks for {ours}. Give both fits the same "
            "`model.encoder` and `model.dim`, for instance with the same encoder overlay. To pretrain for "
            "the recommended configs, use the config pretrain-recommended."
        )
    if isinstance(source, TextEncoder) and isinstance(target, Network):
        _copy_rescaled(source, target.text)
    else:
        text_encoder_of(target).load_from(text_encoder_of(source))
    if not (isinstance(source, Network) and isinstance(target, Network)):
        log.info("Starting from the tokenizer, word vectors and encoder of %s.", folder)
        return

    _copy_part(source, target, "typos")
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


@torch.no_grad()
def _copy_rescaled(pretrained: TextEncoder, fresh: TextEncoder) -> None:
    """The match functions suit the scale of a fresh encoder, and saturate on what pretraining leaves."""
    limits = [weight.norm() for weight in fresh.encoder.parameters()]
    fresh.load_from(pretrained)
    for weight, limit in zip(fresh.encoder.parameters(), limits, strict=True):
        if 0 < limit < weight.norm():  # a weight that starts at zero sets no scale
            weight.mul_(limit / weight.norm())
    fresh.embedding.start.copy_(_spread_out(pretrained.embedding.table(), pretrained.tuned_rows))
    fresh.embedding.delta.zero_()


def _spread_out(table: Tensor, tuned_rows: int) -> Tensor:
    """Vectors as long as starting vectors, with each direction that the first rows crowd into shrunk.

    Pretraining moves words along a few shared directions, which makes unrelated ones match. Subtracting
    their mean would instead make all the rows that pretraining never saw match each other.
    """
    vectors = F.normalize(table.double(), dim=1)
    strengths, directions = torch.linalg.eigh(vectors[:tuned_rows].T @ vectors[:tuned_rows])
    shrinkage = (strengths / strengths.mean()).clamp(min=1).rsqrt()
    return LENGTH * F.normalize(vectors @ (directions * shrinkage @ directions.T), dim=1).float()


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
