"""Hugging Face data sets, named as `hf:OWNER/NAME[[:CONFIG]:SPLIT]`."""

import os
import re
from typing import Any

from mgcnn.errors import InputError
from mgcnn.files.display import printable

# A split may hold a slice, and so a colon: train[:1000].
_SOURCE = re.compile(r"hf:(?P<name>[\w./-]+)(?:(?::(?P<config>[\w.-]+))?:(?P<split>[\w.+-]+(?:\[.*\])?))?")


def is_hub_source(source: object) -> bool:
    return isinstance(source, str) and source.startswith("hf:")


def parse_hub_source(source: str) -> tuple[str, str | None, str]:
    """The data set's name, its config and its split, which is `train` unless given."""
    parts = _SOURCE.fullmatch(source)
    if not parts or parts["name"].startswith("//"):
        raise InputError(
            f"{printable(source)}: name a data set as hf:OWNER/NAME:SPLIT or hf:OWNER/NAME:CONFIG:SPLIT, "
            "as in hf:nyu-mll/glue:mrpc:train."
        )
    return parts["name"], parts["config"], parts["split"] or "train"


def load_hub_dataset(name: str, config: str | None, split: str, *, cure: str, streaming: bool = False) -> Any:
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    import datasets

    try:
        return datasets.load_dataset(name, config, split=split, streaming=streaming)
    except Exception as error:  # datasets, the Hub client and its HTTP library share no base class
        reason = printable(" ".join(str(error).split())[:300].rstrip(".")) or type(error).__name__
        which = f"config {config}, split {split}" if config else f"split {split}"
        raise InputError(
            f"could not load the Hugging Face data set {name} ({which}): {reason}. {cure}"
        ) from error
