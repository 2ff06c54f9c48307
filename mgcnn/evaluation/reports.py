"""What a person wants to see of a validation pass: plots, and the worst errors."""

from pathlib import Path

import numpy as np
from tabulate import tabulate

from mgcnn.data.pairs import Pairs
from mgcnn.evaluation import plots
from mgcnn.evaluation.metrics import true_classes
from mgcnn.evaluation.ranking import ranks, relevant_rows
from mgcnn.files.writing import DelimitedWriter
from mgcnn.inference.decision import Calibration, class_indices, probabilities, scores
from mgcnn.task import Task

_LISTED_ERRORS = 50
_PAGE = """<!doctype html>
<meta charset="utf-8">
<style>
  body { font: 13px sans-serif; background: white; }
  table { border-collapse: collapse; }
  th, td { border-bottom: 1px solid #ddd; padding: 4px 8px; text-align: left; vertical-align: top; }
  td { overflow-wrap: anywhere; min-width: 3.5em; }
</style>
<h3>The worst errors on the validation data</h3>
"""

# The rows of the worst errors, worst first, and further columns that say what went wrong in each.
Errors = tuple[np.ndarray, dict[str, list[str] | list[float]]]


def write_reports(
    task: Task, calibration: Calibration, logits: np.ndarray, pairs: Pairs, folder: Path
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    report = {"ranking": _ranking, "similarity": _similarity}.get(task.kind, _classifier)
    rows, details = report(task, calibration, logits, pairs, folder)
    _write_errors(pairs.select(rows.tolist()), details, folder / "worst_errors.csv")


def _classifier(
    task: Task, calibration: Calibration, logits: np.ndarray, pairs: Pairs, folder: Path
) -> Errors:
    truth, chosen = true_classes(task, task.targets(pairs)), class_indices(task, calibration, logits)
    probability = probabilities(task, calibration, logits)

    with plots.picture(folder / "confusion_matrix.png") as figure:
        plots.confusion_matrix(figure.subplots(), truth, chosen, task.classes)
    if task.kind == "binary" and truth.any():
        with plots.picture(folder / "precision_recall.png") as figure:
            positive = task.classes[1]
            plots.precision_recall(
                figure.subplots(), truth, probability[:, 1], positive, calibration.threshold
            )

    rows = _worst(-probability[np.arange(len(truth)), truth], wrong=chosen != truth)
    return rows, {
        "predicted": [task.classes[index] for index in chosen[rows]],
        "probability_of_predicted": _rounded(probability[rows, chosen[rows]]),
    }


def _similarity(
    task: Task, calibration: Calibration, logits: np.ndarray, pairs: Pairs, folder: Path
) -> Errors:
    labels = task.low + (task.high - task.low) * task.targets(pairs)
    predicted = scores(task, calibration, logits)
    with plots.picture(folder / "scatter.png") as figure:
        plots.scatter(figure.subplots(), labels, predicted)
    rows = _worst(np.abs(predicted - labels), wrong=predicted != labels)
    return rows, {"score": _rounded(predicted[rows])}


def _ranking(task: Task, calibration: Calibration, logits: np.ndarray, pairs: Pairs, folder: Path) -> Errors:
    score, groups = scores(task, calibration, logits), pairs.group_ids()
    relevant = relevant_rows(task.targets(pairs), groups)
    rank = ranks(score, relevant, groups)
    order = np.lexsort((rank, groups))
    winners = order[rank[order] == 1]
    hits = order[relevant[order]]
    first_hits = hits[np.unique(groups[hits], return_index=True)[1]]
    with plots.picture(folder / "ranks.png") as figure:
        plots.rank_histogram(figure.subplots(), rank[first_hits])

    gap = score[winners[groups[first_hits]]] - score[first_hits]
    rows = first_hits[_worst(gap, wrong=rank[first_hits] > 1)]
    return rows, {
        "rank": rank[rows].tolist(),
        "ranked_first": [pairs.text_b[row] for row in winners[groups[rows]]],
    }


def _worst(badness: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    order = np.argsort(-badness, kind="stable")
    return order[wrong[order]][:_LISTED_ERRORS]


def _rounded(values: np.ndarray) -> list[float]:
    return [round(float(value), 4) for value in values]


def _write_errors(errors: Pairs, details: dict[str, list[str] | list[float]], path: Path) -> None:
    columns = {
        **({"line": errors.lines} if errors.lines else {}),
        "text_a": errors.text_a,
        "text_b": errors.text_b,
        "label": errors.labels,
        **details,
    }
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = DelimitedWriter(file, ",")
        writer.write(columns)
        for row in zip(*columns.values(), strict=True):
            writer.write(row)
    # MLflow's own view of a CSV file cuts each text short.
    table = tabulate(columns, "keys", "html", disable_numparse=True)
    path.with_suffix(".html").write_text(_PAGE + table, encoding="utf-8")
