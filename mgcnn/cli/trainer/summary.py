"""The closing summary of a fit."""

import json
import os
import shlex
from pathlib import Path
from typing import Any

from mgcnn.training.config import FitConfig
from mgcnn.training.publishing import Outcome

_SPLITS = {"val": "validation", "test": "test"}


def summary(outcome: Outcome, config: FitConfig) -> str:
    metrics = outcome.metrics
    inside = outcome.folder.resolve().is_relative_to(Path.cwd())
    folder = shlex.quote(os.path.relpath(outcome.folder) if inside else str(outcome.folder))
    lines = ["", *_table(metrics, outcome.headline), ""]
    ranges = [
        f"{metrics[f'{metric}_low']:.3f} to {metrics[f'{metric}_high']:.3f} on {name} data"
        for split, name in _SPLITS.items()
        if f"{(metric := f'{split}_{outcome.headline}')}_low" in metrics
    ]
    if ranges:
        lines.append(f"Range  {outcome.headline} is {', '.join(ranges)}, with 95% confidence")
    for unit in ("pairs", "tokens"):
        if rate := metrics.get(f"train_{unit}_per_second"):
            lines.append(f"Speed  {rate:,.0f} {unit} a second, for {metrics['train_seconds']:,.0f} s")
    epoch = f"  (epoch {metrics['best_epoch']:.0f})" if "best_epoch" in metrics else ""
    lines += [f"Model  {folder}{epoch}", f"Run    {outcome.run_id}  (`mgcnn ui` shows it)"]
    if "val_pairs" in metrics:
        lines.append(f"Next   mgcnn score {folder} YOUR_PAIRS.csv")
        lines.append(f'       mgcnn explain {folder} "one text" "another text"')
    else:
        start = shlex.join(_encoder_flags(config.model.hparams))
        lines.append(f"Next   mgcnn fit --config rank --data.train YOUR_PAIRS.csv --init {folder} {start}")
    return "\n".join(lines)


def _encoder_flags(settings: Any) -> list[str]:
    """They give any config the encoder that was pretrained."""
    encoder = settings.encoder
    flags = ["--model.dim", str(settings.dim), "--model.encoder", encoder["class_path"]]
    return flags + [
        f"--model.encoder.{name}={json.dumps(value)}" for name, value in encoder["init_args"].items()
    ]


def _table(metrics: dict[str, float], headline: str) -> list[str]:
    splits = [split for split in _SPLITS if any(name.startswith(f"{split}_") for name in metrics)]
    names = [name.removeprefix("val_") for name in metrics if name.startswith("val_")]
    if "pairs" in names:  # the baselines follow it, and their headline metrics are enough here
        own = names.index("pairs") + 1
        names[own:] = [name for name in names[own:] if name.endswith(headline)]
    rows = [["", *(_SPLITS[split] for split in splits)]]
    rows += [[name, *(_cell(metrics.get(f"{split}_{name}")) for split in splits)] for name in names]
    width = max(len(row[0]) for row in rows)
    return [f"{name:<{width}}{''.join(f'{cell:>12}' for cell in cells)}".rstrip() for name, *cells in rows]


def _cell(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
