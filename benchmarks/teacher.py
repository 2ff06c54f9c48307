"""What --teacher gains with 500 labels of STS-B, when its other training texts are unlabelled.

    python -m benchmarks.teacher FOLDER    # about ten minutes on one core

The teacher is `encoder-transformer`, trained on the same 500 pairs, unless --teacher names another. Every fit
holds its validation pairs out of those 500. The models stay in FOLDER, and a second run reuses them.
"""

import argparse
from pathlib import Path
from random import Random
from statistics import mean

import mgcnn
from benchmarks.corpora import load_corpus
from benchmarks.processes import print_table
from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.metrics import evaluate

LABELS = 500


def _rows(pairs: Pairs) -> list[tuple[str, str, str]]:
    return list(zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--teacher")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--split", choices=["val", "test"], default="test")
    args = parser.parse_args()

    splits = load_corpus("stsb").splits
    rows = _rows(splits["train"])
    Random(0).shuffle(rows)
    measured = {text for name in ("val", "test") for row in _rows(splits[name]) for text in row[:2]}
    # Sorted, so that nothing tells which texts were a pair.
    others = sorted({text for row in rows[LABELS:] for text in row[:2]} - measured)
    args.folder.mkdir(parents=True, exist_ok=True)
    (unlabelled := args.folder / "texts.txt").write_text("\n".join(others) + "\n", encoding="utf-8")

    def trained(name: str, *overlays: str, **settings: object) -> Path:
        if not (folder := args.folder / name).is_dir():
            mgcnn.fit(["similarity", *overlays], rows[:LABELS], output=folder, settings=settings)
        return folder

    def students(name: str, **settings: object) -> list[Path]:
        settings["data.unlabelled"] = str(unlabelled)
        return [trained(f"{name}-{seed}", seed_everything=seed, **settings) for seed in args.seeds]

    teacher = args.teacher or str(trained("teacher", "encoder-transformer"))
    models = {"Without a teacher": students("alone"), "With --teacher": students("taught", teacher=teacher)}
    if not args.teacher:
        models["The teacher"] = [Path(teacher)]
    table = []
    for name, folders in models.items():
        figures = [100 * evaluate(mgcnn.Matcher.load(f), splits[args.split])["spearman"] for f in folders]
        table.append([name, f"{mean(figures):.1f}", ", ".join(f"{figure:.1f}" for figure in figures)])
    print_table(["Model", f"Spearman, {args.split}", "By seed"], table)


if __name__ == "__main__":
    main()
