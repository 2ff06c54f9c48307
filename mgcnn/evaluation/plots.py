"""Pictures of a model's predictions. Text from the user's files is never parsed as mathematics."""

import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

_MAX_ANNOTATED_CLASSES = 20
_MAX_NAMED_CLASSES = 80
_LAST_RANK = 10


def save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(path, dpi=150)


def confusion_matrix(counts: np.ndarray, classes: Sequence[str]) -> Figure:
    """`counts` is [true, predicted]. Colour is the share of the true class, so that rare ones show too."""
    side = min(4 + 0.35 * len(classes), 16)
    figure = Figure(figsize=(side + 1, side), layout="compressed")
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="Share of the true class", format=PercentFormatter(1), shrink=0.8)
    if len(classes) <= _MAX_NAMED_CLASSES:
        names = [_short(name) for name in classes]
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if len("".join(names)) > 24 else {}
        axes.set_xticks(range(len(names)), names, minor=False, parse_math=False, **slant)
        axes.set_yticks(range(len(names)), names, parse_math=False)
    if len(classes) <= _MAX_ANNOTATED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    axes.set(title="Confusion matrix", xlabel="Predicted", ylabel="True")
    return figure


def precision_recall(
    precision: np.ndarray, recall: np.ndarray, positive: str, chosen: dict[str, float], threshold: float
) -> Figure:
    """`chosen` holds the precision and recall at `threshold`. The curve starts at a recall of one."""
    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.step(recall, precision, where="post", label="Model")
    axes.axhline(precision[0], color="grey", linestyle="--", label="Chance")
    axes.plot(chosen["recall"], chosen["precision"], "o", color="C3", label=f"Threshold {threshold:.2f}")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.set_title(f"Precision and recall of the class “{_short(positive)}”", parse_math=False)
    axes.legend(loc="lower left")
    return figure


def scatter(labels: np.ndarray, scores: np.ndarray) -> Figure:
    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    opacity = float(np.clip(500 / len(labels), 0.02, 0.7))
    axes.scatter(labels, scores, s=14, alpha=opacity, linewidths=0)
    ends = [min(labels.min(), scores.min()), max(labels.max(), scores.max())]
    axes.plot(ends, ends, color="grey", linestyle="--")
    axes.set(title="Similarity", xlabel="Label", ylabel="Score")
    return figure


def rank_histogram(ranks: np.ndarray) -> Figure:
    """`ranks` holds each group's place of its first relevant candidate."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    counts = np.bincount(np.minimum(ranks, _LAST_RANK))[1:]
    names = [f"{rank}+" if rank == _LAST_RANK else str(rank) for rank in range(1, len(counts) + 1)]
    axes.bar_label(axes.bar(names, counts))
    axes.set(title="Ranking", xlabel="SweepPosition of the first relevant candidate", ylabel="Groups")
    return figure


def _short(name: str) -> str:
    lines = textwrap.wrap(name, 28) or [""]
    return lines[0] + ("…" if len(lines) > 1 else "")
