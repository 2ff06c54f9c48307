"""The closing summary of a fit."""

import os
import shlex
from pathlib import Path

from mgcnn.training.fitting import Outcome

_SPLITS = {"val": "validation", "test": "test"}


def summary(outcome: Outcome) -> str:
    figures = outcome.figures
    inside = outcome.folder.resolve().is_relative_to(Path.cwd())
    folder = shlex.quote(os.path.relpath(outcome.folder) if inside else str(outcome.folder))
    lines = ["", *_table(figures, outcome.headline), ""]
    ranges = [
        f"{figures[f'{figure}_low']:.3f} to {figures[f'{figure}_high']:.3f} on {name} data"
        for split, name in _SPLITS.items()
        if f"{(figure := f'{split}_{outcome.headline}')}_low" in figures
    ]
    if ranges:
        lines.append(f"Range  {outcome.headline} is {', '.join(ranges)}, with 95% confidence")
    for unit in ("pairs", "tokens"):
        if rate := figures.get(f"train_{unit}_per_second"):
            lines.append(f"Speed  {rate:,.0f} {unit} a second, for {figures['train_seconds']:,.0f} s")
    epoch = f"  (epoch {figures['best_epoch']:.0f})" if "best_epoch" in figures else ""
    lines += [f"Model  {folder}{epoch}", f"Run    {outcome.run_id}  (`mgcnn ui` shows it)"]
    if "val_pairs" in figures:
        lines.append(f"Next   mgcnn score {folder} YOUR_PAIRS.csv")
        lines.append(f'       mgcnn explain {folder} "one text" "another text"')
    else:
        lines.append(f"Next   mgcnn fit --config msrp-paper --init {folder} --output model/")
    return "\n".join(lines)


def _table(figures: dict[str, float], headline: str) -> list[str]:
    splits = [split for split in _SPLITS if any(name.startswith(f"{split}_") for name in figures)]
    names = [name.removeprefix("val_") for name in figures if name.startswith("val_")]
    if "pairs" in names:  # the baselines follow it, and their headline figures are enough here
        own = names.index("pairs") + 1
        names[own:] = [name for name in names[own:] if name.endswith(headline)]
    rows = [["", *(_SPLITS[split] for split in splits)]]
    rows += [[name, *(_cell(figures.get(f"{split}_{name}")) for split in splits)] for name in names]
    width = max(len(row[0]) for row in rows)
    return [f"{name:<{width}}{''.join(f'{cell:>12}' for cell in cells)}".rstrip() for name, *cells in rows]


def _cell(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
