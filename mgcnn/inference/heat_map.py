"""An explanation as a picture."""

import warnings
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mgcnn.errors import InputError
from mgcnn.files.display import printable
from mgcnn.inference.explanation import Explanation

_CELL_INCHES = 0.28
_LARGEST_INCHES = 40
_MOST_WORDS = 1000  # more would be too small to read
_MATCHED, _UNMATCHED = "#e8590c", "#c92a2a"


def save_heat_map(explanation: Explanation, path: Path) -> bool:
    """Write the picture, in the format of the name's ending. False if the fonts lack some characters."""
    rows, columns = explanation.word_matrix.shape
    if not (rows and columns):
        raise InputError("one of the texts has no words, so there is nothing to plot.")
    if max(rows, columns) > _MOST_WORDS:
        raise InputError(f"a text has {max(rows, columns):,} words. Plot a part of at most {_MOST_WORDS:,}.")
    cell = min(_CELL_INCHES, _LARGEST_INCHES / max(rows, columns))
    width, height = max(3.0, cell * columns), max(3.0, cell * rows)
    figure = Figure(figsize=(width + 6.5, height + 2.2), layout="constrained")
    words, levels = figure.subplots(1, 2, width_ratios=[width, 2.6])
    _draw_words(words, explanation, font_size=9 * cell / _CELL_INCHES)
    _draw_granularities(levels, explanation)
    figure.colorbar(words.images[0], ax=levels, shrink=0.6, label="match strength")
    label = "" if explanation.label is None else f", label {printable(str(explanation.label))}"
    figure.suptitle(f"score {explanation.score:.3f}{label}", parse_math=False)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            figure.savefig(path, dpi=120)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {error}. Name a .png, .svg or .pdf file.") from error
    return not any("missing from" in str(warning.message) for warning in caught)


def _draw_words(axes: Axes, explanation: Explanation, font_size: float) -> None:
    axes.imshow(explanation.word_matrix, cmap="Blues", vmin=0, vmax=1)
    sides = (
        (axes.yaxis, explanation.words_a, [match.span_a for match in explanation.matches], "text A", 0),
        (axes.xaxis, explanation.words_b, [match.span_b for match in explanation.matches], "text B", 90),
    )
    for axis, words, spans, name, rotation in sides:
        labels = [printable(word if len(word) <= 24 else word[:23] + "…") for word in words]
        axis.set_ticks(range(len(words)), labels, parse_math=False, fontsize=font_size, rotation=rotation)
        axis.set_label_text(name)
        for index, label in enumerate(axis.get_ticklabels()):
            if not any(start <= index < end for start, end in spans):
                label.set(color=_UNMATCHED, fontweight="bold")
    for match in explanation.matches:
        (top, bottom), (left, right) = match.span_a, match.span_b
        corner = (left - 0.5, top - 0.5)
        axes.add_patch(
            Rectangle(corner, right - left, bottom - top, fill=False, color=_MATCHED, linewidth=1.8)
        )
    axes.set_title("Word against word\nBoxes: matched phrases. Bold red: unmatched.", fontsize=10)


def _draw_granularities(axes: Axes, explanation: Explanation) -> None:
    names = [name + "*" * (name in explanation.blurred) for name in explanation.granularities]
    axes.imshow(explanation.granularity_matrix, cmap="Blues", vmin=0, vmax=1)
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set_xticks(range(len(names)), names, fontsize=9, rotation=90)
    for row, values in enumerate(explanation.granularity_matrix):
        for column, value in enumerate(values):
            color = "white" if value > 0.55 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=8, color=color)
    axes.set_title("Mean best match of A's phrases\namong B's, by granularity", fontsize=10)
    axes.set_ylabel("text A")
    axes.set_xlabel("text B" + "\n* mixes words from all over a text" * bool(explanation.blurred))
