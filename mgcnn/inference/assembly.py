"""Networks to plain descriptions and back."""

import importlib
from typing import TYPE_CHECKING, Any

import torch

import mgcnn.nn
from mgcnn.errors import InputError
from mgcnn.kernels import training as training_kernels
from mgcnn.nn.encoders.base import Encoder
from mgcnn.nn.network import Network, TextEncoder
from mgcnn.nn.part import Part
from mgcnn.vocabulary.vectors.starting import WEIGHT_LOGIT_SCALE

if TYPE_CHECKING:
    from mgcnn.vocabulary.building import Vocabulary

_OUR_PARTS = {
    f"mgcnn.nn.{name}": member
    for name in mgcnn.nn.__all__
    if issubclass(member := getattr(mgcnn.nn, name), Part)
}


def new_text_encoder(vocabulary: "Vocabulary", *, dim: int, encoder: Encoder, dropout: float) -> TextEncoder:
    training_kernels.attach()
    text = TextEncoder(
        vocab_size=vocabulary.tokenizer.vocab_size,
        tuned_rows=vocabulary.learned,
        dim=dim,
        encoder=encoder,
        dropout=dropout,
        transformer=vocabulary.transformer,
    )
    text.embedding.kinds.copy_(torch.from_numpy(vocabulary.tokenizer.kinds()))
    if vocabulary.table is not None:
        text.embedding.start.copy_(torch.from_numpy(vocabulary.table))
    if vocabulary.transformer_weights:
        text.embedding.model.load_state_dict(vocabulary.transformer_weights)
    if vocabulary.fitted and isinstance(encoder, mgcnn.nn.PhraseSums):
        encoder.importance.data[-1] = WEIGHT_LOGIT_SCALE
    return text


def describe(module: Network | TextEncoder) -> dict[str, Any]:
    """All that `assemble` needs, as JSON values. Defaults are written out, so they may change later."""
    if isinstance(module, TextEncoder):
        sizes = {name: getattr(module, name) for name in ("vocab_size", "tuned_rows", "dim", "dropout")}
        encoder: Any = describe_part(module.encoder)
        for name in module.encoder.start_only:
            encoder["init_args"].pop(name, None)
        return {"text": {**sizes, "encoder": encoder, **_if_set(module, "transformer")}}
    return {
        **describe(module.text),
        "match": describe_part(module.match),
        "pooling": describe_part(module.pooling),
        "channels": [describe_part(channel) for channel in module.channels],
        "head": describe_part(module.head),
        "outputs": module.outputs,
        "symmetric": module.symmetric,
        **_if_set(module, "prior", "copies_match", "typos_match", "scripts", "idioms"),
        **({} if module.granularities == "all" else {"granularities": module.granularities}),
    }


def _if_set(module: torch.nn.Module, *names: str) -> dict[str, Any]:
    """Settings that format version 1 lacks. Leaving one out means that it is off."""
    return {name: value for name in names if (value := getattr(module, name))}


def assemble(description: dict[str, Any], trust_code: bool = False) -> Network | TextEncoder:
    """A module with fresh weights. Parts from outside mgcnn are imported only with `trust_code`."""

    def part(spec: dict[str, Any] | None) -> Any:
        return assemble_part(spec, trust_code)

    training_kernels.attach()
    text = TextEncoder(**{**description["text"], "encoder": part(description["text"]["encoder"])})
    if "head" not in description:
        return text
    return Network(
        text=text,
        match=part(description["match"]),
        pooling=part(description["pooling"]),
        channels=[part(channel) for channel in description["channels"]],
        head=part(description["head"]),
        outputs=description["outputs"],
        symmetric=description["symmetric"],
        prior=description.get("prior", 0.0),
        copies_match=description.get("copies_match", False),
        typos_match=description.get("typos_match", False),
        scripts=description.get("scripts", ()),
        idioms=description.get("idioms", 0),
        granularities=description.get("granularities", "all"),
    )


def describe_part(part: torch.nn.Module | None) -> dict[str, Any] | None:
    if part is None:
        return None
    assert isinstance(part, Part)
    kind = type(part)
    public = f"mgcnn.nn.{kind.__name__}"  # stays valid when a class moves to another file
    path = public if _OUR_PARTS.get(public) is kind else f"{kind.__module__}.{kind.__name__}"
    return {"class_path": path, "init_args": part.settings()}


def assemble_part(spec: dict[str, Any] | None, trust_code: bool = False) -> Any:
    return None if spec is None else _part_class(spec["class_path"], trust_code)(**spec["init_args"])


def _part_class(path: str, trust_code: bool) -> type[Part]:
    if path in _OUR_PARTS:
        return _OUR_PARTS[path]
    if path.startswith("mgcnn."):
        raise InputError(f"this release of mgcnn has no part {path!r}. Upgrade mgcnn.")
    if not trust_code:
        raise InputError(
            f"the model uses {path!r}, which is not part of mgcnn. If you trust that code, allow it with "
            "--trust-code (--trust_code true when training; trust_code=True in Python)."
        )
    module, _, name = path.rpartition(".")
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot import {path!r} ({error}). Put its module on PYTHONPATH.") from error
    if not (isinstance(found, type) and issubclass(found, Part)):
        raise InputError(f"{path!r} is not a model part.")
    return found
