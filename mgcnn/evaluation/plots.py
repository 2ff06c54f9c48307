"""Plots of a model's predictions."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn import metrics

_MAX_ANNOTATED_CLASSES = 12
_MAX_NAMED_CLASSES = 30
_LAST_RANK = 10


@contextmanager
def picture(path: Path, size: tuple[float, float] = (6, 4.6), dpi: int = 100) -> Iterator[Figure]:
    """Saves what is drawn, by default at a size that fits MLflow's pane. No text is parsed as mathematics."""
    with rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield (figure := Figure(figsize=size, layout="constrained"))
        figure.savefig(path, dpi=dpi)


def confusion_matrix(axes: Axes, truth: np.ndarray, chosen: np.ndarray, classes: Sequence[str]) -> None:
    counts = metrics.confusion_matrix(truth, chosen, labels=range(len(classes)))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)  # so that rare classes show too
    names = [_short(name) for name in classes]
    display = metrics.ConfusionMatrixDisplay(shares, display_labels=names).plot(
        ax=axes,
        cmap="Blues",
        im_kw={"vmin": 0, "vmax": 1},
        include_values=len(classes) <= _MAX_ANNOTATED_CLASSES,
        xticks_rotation="vertical" if len("".join(names)) > 24 else "horizontal",
    )
    display.im_.colorbar.set_label("Share of the true class")
    if display.text_ is not None:
        for text, count in zip(display.text_.flat, counts.flat, strict=True):
            text.set_text(f"{count:,}")
    if len(classes) > _MAX_NAMED_CLASSES:
        axes.set(xticks=[], yticks=[])
    axes.set_title("Confusion matrix, validation data")


def precision_recall(axes: Axes, truth: np.ndarray, scores: np.ndarray, name: str, threshold: float) -> None:
    metrics.PrecisionRecallDisplay.from_predictions(
        truth, scores, name="Model", plot_chance_level=True, ax=axes
    )
    chosen = scores >= threshold
    point = metrics.recall_score(truth, chosen), metrics.precision_score(truth, chosen, zero_division=0)
    axes.plot(*point, "o", color="C3", label=f"Threshold {threshold:.2f}")
    axes.set(title=f"The class “{_short(name)}”, validation data", xlabel="Recall", ylabel="Precision")
    axes.legend(loc="lower left")


def scatter(axes: Axes, labels: np.ndarray, scores: np.ndarray) -> None:
    dots = {"s": 14, "alpha": float(np.clip(500 / len(labels), 0.02, 0.7)), "linewidths": 0}
    display = metrics.PredictionErrorDisplay(y_true=labels, y_pred=scores)
    display.plot(axes, kind="actual_vs_predicted", scatter_kwargs=dots)
    axes.set(title="Similarity, validation data", xlabel="Score", ylabel="Label")


def rank_histogram(axes: Axes, ranks: np.ndarray) -> None:
    counts = np.bincount(np.minimum(ranks, _LAST_RANK))[1:]
    names = [f"{rank}+" if rank == _LAST_RANK else str(rank) for rank in range(1, len(counts) + 1)]
    axes.bar_label(axes.bar(names, counts))
    axes.set(title="Ranking, validation data", xlabel="Rank of the first relevant candidate", ylabel="Groups")


def _short(name: str) -> str:
    lines = textwrap.wrap(name, 20) or [""]
    return lines[0] + ("…" if len(lines) > 1 else "")
