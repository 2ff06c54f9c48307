"""A comparison of runs, as a plot: a panel for each metric, and a line for each row."""

import textwrap
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from mgcnn.evaluation.names import BASELINES
from mgcnn.evaluation.plots import picture
from mgcnn.sweeps.table import Comparison, is_fraction


def plot_table(table: Comparison, path: Path) -> None:
    rows = [row for row in table.rows if not row.baseline]
    labels = [_wrapped(" · ".join(row.settings.values())) or table.experiment for row in rows]
    lines = max(label.count("\n") + 1 for label in labels)
    with picture(path, (3 + 3.2 * len(table.metrics), 2 + len(rows) * (0.17 + 0.16 * lines)), 150) as figure:
        panels = figure.subplots(1, len(table.metrics), sharey=True, squeeze=False)[0]
        legend: dict[str, Artist] = {}
        for axes, metric in zip(panels, table.metrics, strict=True):
            _plot_metric(axes, table, metric)
            legend |= {name: handle for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
        panels[0].set_yticks(range(len(rows)), labels)
        panels[0].set_ylim(len(rows) - 0.5, -0.5)
        panels[0].set_title(_wrapped(" · ".join(table.settings)), loc="left", size="small")
        figure.suptitle(table.experiment)
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)


def _plot_metric(axes: Axes, table: Comparison, metric: str) -> None:
    factor = 100 if is_fraction(metric) else 1
    for height, row in enumerate(table.rows):  # the baselines come last
        mean, deviation = row.summary(metric)
        if mean is None:
            continue
        if row.baseline:
            colour = f"C{1 + list(BASELINES).index(row.baseline)}"
            name = f"baseline: {row.baseline.replace('_', ' ')}"
            axes.axvline(factor * mean, color=colour, linestyle="--", linewidth=1, label=name)
            continue
        values = [factor * value for value in row.values[metric]]
        spread = None if deviation is None else factor * deviation
        axes.plot(values, [height] * len(values), "|", color="grey", markersize=10, label="one seed")
        axes.errorbar(factor * mean, height, xerr=spread, fmt="o", color="C0", label="mean ± deviation")
    axes.set_xlabel(f"{metric} (%)" if is_fraction(metric) else metric)
    axes.grid(axis="y", alpha=0.3)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 40, max_lines=3, placeholder=" …")
