"""A comparison of runs, as Markdown or CSV."""

import io
import re
from dataclasses import dataclass

import numpy as np
from tabulate import tabulate

from mgcnn.files.display import printable
from mgcnn.files.writing import DelimitedWriter

_FRACTION = re.compile(
    r"(^|_)(accuracy|f1|precision|recall|auroc|calibration_error|p_at_1|mrr|map|spearman|pearson)$"
)
# Underscores inside a word, as in a setting's name, are no markup.
_MARKUP = re.compile(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Row:
    settings: dict[str, str]
    seeds: int | None  # None for a baseline
    values: dict[str, list[float]]  # metric -> its value in each run
    baseline: str = ""

    def summary(self, metric: str) -> tuple[float | None, float | None]:
        """The mean and the sample standard deviation, each None if there are too few values."""
        values = self.values.get(metric, [])
        return (
            float(np.mean(values)) if values else None,
            float(np.std(values, ddof=1)) if len(values) > 1 else None,
        )


@dataclass(frozen=True)
class Comparison:
    experiment: str
    settings: list[str]
    metrics: list[str]
    rows: list[Row]


def is_fraction(metric: str) -> bool:
    return bool(_FRACTION.search(metric))


def as_markdown(table: Comparison) -> str:
    """For people: fractions are percentages."""
    titles = [f"{metric} (%)" if is_fraction(metric) else metric for metric in table.metrics]
    header = [*map(_escaped, table.settings or ["experiment"]), "seeds", *titles]
    body = [
        [
            *_labels(table, row),
            str(row.seeds or ""),
            *(_mean_and_deviation(row, metric) for metric in table.metrics),
        ]
        for row in table.rows
    ]
    return tabulate(body, header, "github", disable_numparse=True) + "\n"


def as_csv(table: Comparison) -> str:
    """For programs: nothing is rounded or scaled."""
    text = io.StringIO()
    writer = DelimitedWriter(text, ",")
    statistics = [f"{metric}_{statistic}" for metric in table.metrics for statistic in ("mean", "std")]
    writer.write([*table.settings, "baseline", "seeds", *statistics])
    for row in table.rows:
        settings = [row.settings.get(name, "") for name in table.settings]
        values = [value for metric in table.metrics for value in row.summary(metric)]
        writer.write([*settings, row.baseline, row.seeds, *values])
    return text.getvalue()


def _labels(table: Comparison, row: Row) -> list[str]:
    first, *rest = [_escaped(row.settings.get(name, "")) for name in table.settings] or [""]
    if row.baseline:
        first = f"{first} *baseline: {row.baseline.replace('_', ' ')}*".lstrip()
    elif not table.settings:
        first = _escaped(table.experiment)
    return [first, *rest]


def _mean_and_deviation(row: Row, metric: str) -> str:
    mean, deviation = row.summary(metric)
    if mean is None:
        return ""
    factor, digits = (100, 1) if is_fraction(metric) else (1, 0 if abs(mean) >= 100 else 3)
    return " ± ".join(f"{factor * value:,.{digits}f}" for value in (mean, deviation) if value is not None)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))
