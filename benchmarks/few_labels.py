"""`similarity` on a hundred labels of STS-B, with its other training texts unlabelled.

python -m benchmarks.few_labels
"""

import csv
import random
import tempfile
from contextlib import chdir
from pathlib import Path

import mgcnn
from benchmarks.processes import data_folder

LABELS = 100


def main() -> None:
    corpus = data_folder() / "stsb"
    with (corpus / "stsb-en-train.csv").open(encoding="utf-8", newline="") as file:
        pairs = [(a, b, float(score)) for a, b, score in csv.reader(file)]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for seed in range(3):
            rows = pairs.copy()
            random.Random(seed).shuffle(rows)
            Path("texts.txt").write_text("".join(f"{a}\n{b}\n" for a, b, _ in rows[LABELS:]), "utf-8")
            settings = {"seed_everything": seed, "data.unlabelled": "texts.txt"}
            matcher = mgcnn.fit(
                "similarity", rows[:LABELS], test=corpus / "stsb-en-test.csv", settings=settings
            )
            assert matcher is not None
            print(f"seed {seed}: Spearman {100 * matcher.metrics['test_spearman']:.1f}")


if __name__ == "__main__":
    main()
