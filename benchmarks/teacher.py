"""What --teacher gains with 500 labels, when the rest of a corpus's training texts are unlabelled.

    python -m benchmarks.teacher CORPUS FOLDER    # five to fifteen minutes on one core

sick: the teacher is the fast model trained on all 4,500 labels.
stsb: the teacher is `encoder-transformer` trained on the same 500 labels.

sick validates on its usual pairs, and stsb holds some of the 500 out. The models stay in FOLDER,
and a second run reuses them.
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
_CORPORA = {"sick": ("classify", "accuracy"), "stsb": ("similarity", "spearman")}

Row = tuple[str, str, str]


def _rows(pairs: Pairs) -> list[Row]:
    return list(zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", choices=list(_CORPORA))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    (config, metric), splits = _CORPORA[args.corpus], load_corpus(args.corpus).splits
    rows = _rows(splits["train"])
    Random(0).shuffle(rows)
    val = None if args.corpus == "stsb" else _rows(splits["val"])
    args.folder.mkdir(parents=True, exist_ok=True)
    unseen = [splits["test"]] if val else [splits["val"], splits["test"]]
    left_out = {text for pairs in unseen for text in pairs.text_a + pairs.text_b}
    texts = sorted({text for row in rows[LABELS:] for text in row[:2]} - left_out)  # no order tells the pairs
    (unlabelled := args.folder / "texts.txt").write_text("\n".join(texts) + "\n", encoding="utf-8")

    def trained(name: str, train: list[Row], *overlays: str, **settings: object) -> str:
        if not (folder := args.folder / name).is_dir():
            mgcnn.fit([config, *overlays], train, val, output=folder, settings=settings)
        return str(folder)

    def measured(name: str, **settings: object) -> list[str]:
        settings["data.unlabelled"] = str(unlabelled)
        folders = [trained(f"{name}-{s}", rows[:LABELS], seed_everything=s, **settings) for s in args.seeds]
        figures = [100 * evaluate(mgcnn.Matcher.load(folder), splits["test"])[metric] for folder in folders]
        return [name, f"{mean(figures):.1f}", ", ".join(f"{figure:.1f}" for figure in figures)]

    if args.corpus == "sick":
        teacher = trained("teacher", rows)
    else:
        teacher = trained("teacher", rows[:LABELS], "encoder-transformer")
    table = [measured("alone"), measured("taught", teacher=teacher)]
    print_table(["Model", f"Test {metric}", "By seed"], table)


if __name__ == "__main__":
    main()
